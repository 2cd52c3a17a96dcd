import { admit } from '../../../journal/requests/admission';
import type { Journal } from '../../../journal/store/journal';
import { looseParts } from '../../../journal/replies/parts';
import { findConversation } from '../../../journal/store/turns';
import { ChatError } from '../chat-error';
import type { Bot } from '../bot';
import { Inbox, type Pending } from './inbox';
import { type Block, literal } from '../outbound/markup/blocks';
import { chatOrigin, isAllowed, recipientOfPart } from '../origin';
import { Channels } from './channels';
import { Refusal } from '../../../../contract/refusal';
import { type Batch, batchesOf } from './batches';
import { type Command, commandOf, runCommand } from './commands';
import { recipientOf, requestOf } from './requests';
import type { HostSettings } from '../../../journal/host-settings';

/** An image that still cannot be fetched after this many tries while the service is up stops holding up its chat. */
const DOWNLOAD_TRIES = 8;

/** Turns one source's stored messages into turns and commands. Each step is safe to repeat. */
export class Intake {
  private readonly inbox: Inbox;
  private readonly channels: Channels;
  private readonly failures = new Map<string, number>();

  constructor(
    private readonly journal: Journal,
    private readonly settings: () => HostSettings,
    private readonly source: string,
    private readonly bot: Bot,
  ) {
    this.inbox = new Inbox(journal, settings, source);
    this.channels = new Channels(journal, source);
  }

  /** Takes what is ready in that chat. Returns when to check again, or null if nothing is left. */
  async take(chat: string): Promise<number | null> {
    const batches = batchesOf(
      this.inbox.pending().filter((message) => message.chat === chat),
      (message) => this.commandOf(message) !== null,
    );
    const ready = batches.filter(({ readyAtMs }) => readyAtMs <= Date.now());
    for (const [index, batch] of ready.entries()) {
      try {
        await this.takeBatch(batch);
      } catch (error) {
        // Requests keep their order, but a stop must not wait for a download.
        const urgent = ready
          .slice(index + 1)
          .filter(({ lead }) => !['new', 'use', undefined].includes(this.commandOf(lead)?.name));
        for (const command of urgent) await this.takeBatch(command);
        throw error;
      }
    }
    // A batch that changed while it was being taken is still pending.
    return batches.length === 0 ? null : Math.min(...batches.map(({ readyAtMs }) => readyAtMs));
  }

  /** Sends the answers to commands, and the parts that a person asked for again. False if some are left. */
  async sendLoose(chat: string): Promise<boolean> {
    const parts = looseParts(this.journal, this.source).filter((part) => recipientOfPart(part).chat === chat);
    return this.bot.partSender.carry(chat, parts);
  }

  private commandOf(message: Pending): Command | null {
    return commandOf(message, this.bot.service.traits.commandPrefix);
  }

  private async takeBatch(batch: Batch): Promise<void> {
    const { journal, inbox, channels, source } = this;
    const { messages, lead } = batch;
    const { service, partSender } = this.bot;
    const to = recipientOf(lead, service.traits);
    const answer = (blocks: (settings: HostSettings) => Block[]): void =>
      inbox.settle(messages, (settings) => {
        const words = blocks(settings);
        channels.noteActive(to);
        partSender.reserve(
          { owner: `${source}:${lead.chat}:${lead.id}`, message: 'answer', loose: 1 },
          to,
          () => words,
        );
        return null;
      });
    if (!batch.addressed || !isAllowed(this.settings(), source, lead.sender)) {
      inbox.settle(messages, () => null);
      return;
    }
    const command = this.commandOf(lead);
    try {
      if (command) {
        answer((settings) =>
          runCommand(
            { journal, settings, inbox, channels, to, sentAtMs: lead.sentAtMs, prefix: service.traits.commandPrefix },
            command,
          ),
        );
        return;
      }
      const { name: conversation, agent } = channels.conversationAt(to, this.settings());
      const { request, ref } = await requestOf(service, batch, {
        agent,
        isNew: !findConversation(journal, conversation),
      });
      inbox.settle(messages, (settings) => {
        channels.noteActive(to);
        return admit(journal, settings, { conversation, id: lead.id, request, origin: chatOrigin(source, ref) }).turn
          .name;
      });
    } catch (error) {
      if (!(error instanceof Refusal) && !(error instanceof ChatError && (await this.isHopeless(lead, error))))
        throw error;
      answer(() => [
        literal(command ? error.message : `This was not started, and nothing of it was kept. ${error.message}`),
      ]);
    }
    this.failures.delete(keyOf(lead));
  }

  private async isHopeless(lead: Pending, error: ChatError): Promise<boolean> {
    if (!error.passing) return true;
    const key = keyOf(lead);
    if (error.trouble !== 'limited' && (await this.bot.isListening()))
      this.failures.set(key, (this.failures.get(key) ?? 0) + 1);
    return (this.failures.get(key) ?? 0) >= DOWNLOAD_TRIES;
  }
}

/** Telegram numbers the messages of each chat apart. */
function keyOf({ chat, id }: Pending): string {
  return `${chat}/${id}`;
}
