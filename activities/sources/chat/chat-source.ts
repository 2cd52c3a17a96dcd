import type { SourceVerdict } from '../../../contract/facts';
import type { Journal } from '../../journal/store/journal';
import type { Message } from '../../journal/replies/outbox';
import type { StoredTurn } from '../../journal/store/turns';
import type { Source } from '../source';
import { ChatError } from './chat-error';
import type { PartSender } from './outbound/part-sender';
import { Inbox } from './inbound/inbox';
import { blocksOf } from './outbound/notices';
import { chatOf, isAllowed, type Ref } from './origin';
import type { ChatService } from './service';

/** A configured source that has its secrets. */
export interface Line {
  service: ChatService;
  partSender: PartSender;
  /** Whether events are arriving as they happen. It waits a moment for a connection that is being made. */
  isListening(): Promise<boolean>;
  report(error: ChatError): void;
}

export class ChatSource implements Source {
  constructor(
    private readonly journal: Journal,
    private readonly lineOf: (source: string) => Promise<Line | null>,
  ) {}

  async check(turn: StoredTurn): Promise<SourceVerdict> {
    const { source, ref } = chatOf(turn);
    if (!isAllowed(this.journal, source, ref.sender)) return 'forbidden';
    const inbox = new Inbox(this.journal, source);
    if (ref.messages.some(({ id }) => inbox.find(ref.chat, id)?.deleted)) return 'deleted';
    const line = await this.lineOf(source);
    if (!line) return 'unreachable';
    try {
      return await compare(line, inbox, ref);
    } catch (error) {
      if (!(error instanceof ChatError)) throw error;
      line.report(error);
      return 'unreachable';
    }
  }

  async deliver(turn: StoredTurn, message: Message): Promise<'done' | 'retry'> {
    const { source, ref } = chatOf(turn);
    const line = await this.lineOf(source);
    if (!line) return 'retry';
    const parts = line.partSender.reserve({ owner: turn.name, message: message.key, loose: 0 }, ref, () =>
      blocksOf(this.journal, turn, message, line.service.traits.commandPrefix, ref.direct),
    );
    return (await line.partSender.carry(ref.chat, parts)) ? 'done' : 'retry';
  }
}

async function compare(line: Line, inbox: Inbox, { chat, direct, messages, quoted }: Ref): Promise<SourceVerdict> {
  let verdict: SourceVerdict = 'current';
  for (const { id, thread, digest } of messages) {
    const now = await line.service.read({ chat, thread, direct }, id);
    if (now === 'deleted') {
      inbox.noteDeleted(chat, id);
      return 'deleted';
    }
    // Where a message cannot be read, its edits come as events, and none may still be on its way.
    if (now === 'unknown' && !(await line.isListening())) return 'unreachable';
    if ((now === 'unknown' ? inbox.find(chat, id)?.digest : now.digest) !== digest) verdict = 'edited';
  }
  if (quoted === null) return verdict;
  const now = await line.service.read({ chat, thread: quoted.thread, direct }, quoted.id);
  if (now === 'unknown') return verdict;
  return now === 'deleted' || now.images.map(({ key }) => key).join() !== quoted.imageKeys.join() ? 'edited' : verdict;
}
