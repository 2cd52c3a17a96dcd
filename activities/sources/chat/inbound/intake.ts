import { faultPoint } from '../../../fault-points';
import { admit, agentNamed } from '../../../journal/requests/admission';
import type { Journal } from '../../../journal/store/journal';
import { looseParts } from '../../../journal/replies/parts';
import { addNote } from '../../../journal/runs/notes';
import { findConversation, getTurn } from '../../../journal/store/turns';
import { workspaceOfAgent } from '../../../workspaces/paths';
import type { Jobs } from '../jobs';
import { ChatError } from '../chat-error';
import type { CommandName } from '../command-names';
import type { Bot } from '../bot';
import { Inbox } from './inbox';
import type { Pending } from './pending';
import { literal } from '../outbound/markup/blocks';
import type { Outgoing } from '../outbound/outgoing';
import { chatOrigin, isAllowed, recipientOfPart, settingsOfSource } from '../origin';
import { Channels } from './channels';
import { messageOf, Refusal } from '../../../../contract/refusal';
import { type Batch, batchesOf, hasAttachments, standsAlone } from './batches';
import { type Command, commandOf, runCommand } from './commands';
import { isJobCommand, runJobCommand } from './job-commands';
import { buttonPressed, press } from './presses';
import { answerQuestion, questionAnsweredBy } from './questions';
import { recipientOf, requestOf } from './requests';
import type { Unstarted } from './stops';
import type { HostSettings } from '../../../journal/host-settings';

/** An image or a file that still cannot be fetched after this many tries while the service is up stops holding up its chat. */
const DOWNLOAD_TRIES = 8;
/** These wait for the requests before them, as a request does. */
const IN_ORDER: (CommandName | undefined)[] = ['new', 'use', 'merge', 'discard', undefined];
/** How long one message may hold up the other commands, and the presses. */
const PATIENCE_MS = 1000;
const LATE_MENTION =
  'It was edited before I saw a mention in it, and an edit never starts work. Send it as a new message.';

/** Turns one source's stored messages into turns and commands. Each step is safe to repeat. */
export class Intake {
  private readonly inbox: Inbox;
  private readonly channels: Channels;
  private readonly failures = new Map<string, number>();
  /** By chat, the batch that `take` is busy with or has failed at. */
  private readonly underWay = new Map<string, { key: string; sinceMs: number }>();

  constructor(
    private readonly journal: Journal,
    private readonly settings: () => HostSettings,
    private readonly source: string,
    private readonly bot: Bot,
    private readonly jobs: Jobs,
  ) {
    this.inbox = new Inbox(journal, settings, source);
    this.channels = new Channels(journal, source);
  }

  /** Takes what is ready in that chat. Returns when to check again, or null if nothing is left. */
  async take(chat: string): Promise<number | null> {
    const batches = this.batchesIn(chat);
    for (const batch of batches.filter(({ readyAtMs }) => readyAtMs <= Date.now())) {
      const key = keyOf(batch.lead);
      if (this.underWay.get(chat)?.key !== key) this.underWay.set(chat, { key, sinceMs: Date.now() });
      await this.takeBatch(batch);
    }
    this.underWay.delete(chat);
    // A batch that changed while it was being taken is still pending.
    return batches.length === 0 ? null : Math.min(...batches.map(({ readyAtMs }) => readyAtMs));
  }

  /** Takes the presses and commands that a slow or failing `take` would hold up. Returns as that does. */
  async overtake(chat: string): Promise<number | null> {
    const slow = this.underWay.get(chat);
    const urgent = this.batchesIn(chat).filter(
      (batch) =>
        keyOf(batch.lead) !== slow?.key &&
        (batch.lead.press !== undefined || !IN_ORDER.includes(this.commandIn(batch)?.name)),
    );
    if (urgent.length === 0) return null;
    const dueAtMs = (slow?.sinceMs ?? Date.now()) + PATIENCE_MS;
    if (Date.now() < dueAtMs) return dueAtMs;
    for (const batch of urgent.filter(({ readyAtMs }) => readyAtMs <= Date.now())) await this.takeBatch(batch);
    return Math.min(...urgent.map(({ readyAtMs }) => readyAtMs));
  }

  /** Sends the answers to commands, and the parts that a person asked for again. False if some are left. */
  async sendLoose(chat: string): Promise<boolean> {
    const parts = looseParts(this.journal, this.source).filter((part) => recipientOfPart(part).chat === chat);
    return this.bot.partSender.carry(chat, parts);
  }

  private batchesIn(chat: string): Batch[] {
    const { commandPrefix, commentWaitMs } = this.bot.service.traits;
    return batchesOf(
      this.inbox.pending().filter((message) => message.chat === chat),
      { isCommand: (message) => commandOf(message, commandPrefix) !== null, commentWaitMs },
    );
  }

  private commandIn({ lead, text, addressed }: Batch): Command | null {
    return commandOf({ ...lead, text, addressed }, this.bot.service.traits.commandPrefix);
  }

  /** The requests that were written before that message, and are no turns yet. */
  private unstartedBefore({ chat, id }: Pending): Unstarted[] {
    const batches = this.batchesIn(chat);
    const at = batches.findIndex(({ lead }) => lead.id === id);
    return batches
      .slice(0, Math.max(0, at))
      .filter((batch) => batch.addressed && !standsAlone(batch.lead) && !this.commandIn(batch))
      .map(({ messages, lead }) => ({ messages, thread: recipientOf(lead, this.bot.service.traits).thread }));
  }

  private async takeBatch(batch: Batch): Promise<void> {
    const { messages, lead } = batch;
    // While it waited for its turn, it may have been edited, deleted, stopped or taken.
    if (!this.inbox.isUnchanged(messages)) return;
    if (!batch.addressed || !isAllowed(this.settings(), this.source, lead.sender)) {
      this.inbox.settle(messages, () => null);
      return;
    }
    if (lead.press !== undefined) {
      this.takePress(lead);
      return;
    }
    const command = this.commandIn(batch);
    try {
      if (lead.isLateMention) throw new Refusal('invalid', LATE_MENTION);
      if (command) await this.takeCommand(batch, command);
      else await this.takeRequest(batch);
    } catch (error) {
      if (!(error instanceof Refusal) && !(error instanceof ChatError && (await this.isHopeless(lead, error))))
        throw error;
      const words = command ? error.message : `This was not started, and nothing of it was kept. ${error.message}`;
      this.inbox.settle(messages, () => this.answer(lead, { blocks: [literal(words)] }));
    }
    this.failures.delete(keyOf(lead));
  }

  /** For the transaction that settles the message, which then has made no turn. */
  private answer(lead: Pending, outgoing: Outgoing, to = recipientOf(lead, this.bot.service.traits)): null {
    const owner = `${this.source}:${lead.chat}:${lead.id}`;
    this.channels.noteActive(to);
    this.bot.partSender.reserve({ owner, message: 'answer', loose: 1 }, to, () => outgoing);
    return null;
  }

  private async takeCommand({ messages, lead }: Batch, { name, rest }: Command): Promise<void> {
    const { journal, inbox, channels } = this;
    const { traits } = this.bot.service;
    const to = recipientOf(lead, traits);
    const scope = { journal, inbox, channels, to, sentAtMs: lead.sentAtMs, prefix: traits.commandPrefix };
    if (isJobCommand(name)) {
      const outgoing = await runJobCommand({ ...scope, settings: this.settings() }, this.jobs, name, rest).catch(
        asRefusal,
      );
      inbox.settle(messages, () => this.answer(lead, outgoing));
      return;
    }
    const unused = messages.some(carriesMore) ? [literal('What came with the command was not used.')] : [];
    const unstarted = this.unstartedBefore(lead);
    inbox.settle(messages, (settings) =>
      this.answer(lead, { blocks: [...runCommand({ ...scope, settings }, name, rest, unstarted), ...unused] }),
    );
  }

  private takePress(lead: Pending): void {
    const { journal, inbox } = this;
    faultPoint('press-stored');
    const pressed = buttonPressed(journal, this.source, lead);
    if (!pressed) {
      inbox.settle([lead], () => null);
      return;
    }
    const say = (words: string): null =>
      this.answer(lead, { blocks: [literal(words)] }, { ...recipientOfPart(pressed.part), sender: lead.sender });
    try {
      inbox.settle([lead], (settings) => {
        const { words, turn } = press(journal, settings, lead, pressed);
        say(words);
        return turn;
      });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      inbox.settle([lead], () => say(error.message));
      return;
    }
    faultPoint('press-taken');
    this.bot.partSender.removeButtons(pressed.part);
  }

  private async takeRequest(batch: Batch): Promise<void> {
    const { journal, inbox, channels, source } = this;
    const { messages, lead, text } = batch;
    const { service } = this.bot;
    const to = recipientOf(lead, service.traits);
    const question = questionAnsweredBy(journal, source, lead);
    const asker = question && getTurn(journal, question.owner);
    if (asker?.placed && !messages.some(carriesMore)) {
      inbox.settle(messages, (settings) => answerQuestion(journal, settings, asker, lead, text));
      return;
    }

    const here = channels.conversationAt(to, this.settings());
    const { name: conversation, agent } = asker ? { name: asker.conversation, agent: asker.agent } : here;
    const own = settingsOfSource(this.settings(), source);
    const isNew = !findConversation(journal, conversation);
    const { request, ref, leftOut } = await requestOf(service, batch, {
      agent,
      isNew,
      withWords: own.context,
      isAllowed: (sender) => isAllowed(this.settings(), source, sender),
    });
    const folder = own.worktree && isNew ? workspaceOfAgent(agentNamed(this.settings(), agent)) : null;
    const { binding, warnings = [] } = folder === null ? {} : await this.jobs.planWorktree(conversation, folder);
    inbox.settle(messages, (settings) => {
      channels.noteActive(to);
      const id = channels.turnIdOf(lead);
      const { name } = admit(journal, settings, {
        conversation,
        id,
        request,
        origin: chatOrigin(source, ref),
        binding,
      }).turn;
      for (const warning of warnings) addNote(journal, name, { kind: 'warning', text: warning });
      if (leftOut.length > 0)
        this.answer(lead, { blocks: [literal(`This goes to the agent without ${[...new Set(leftOut)].join('; ')}.`)] });
      return name;
    });
  }

  private async isHopeless(lead: Pending, error: ChatError): Promise<boolean> {
    if (!error.passing) return true;
    const key = keyOf(lead);
    if (error.trouble !== 'limited' && (await this.bot.isListening()))
      this.failures.set(key, (this.failures.get(key) ?? 0) + 1);
    return (this.failures.get(key) ?? 0) >= DOWNLOAD_TRIES;
  }
}

function carriesMore(message: Pending): boolean {
  return hasAttachments(message) || message.unread.length > 0;
}

/** Telegram numbers the messages of each chat apart. */
function keyOf({ chat, id }: Pending): string {
  return `${chat}/${id}`;
}

/** A command that cannot be done must not stand in the way of its chat's later messages. */
function asRefusal(error: unknown): never {
  throw error instanceof Refusal ? error : new Refusal('conflict', `That failed on the host: ${messageOf(error)}`);
}
