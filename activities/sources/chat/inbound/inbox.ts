/** Every message that concerns a source, kept by its id for ever, so that no copy of it counts twice. */
import { stop } from '../../../journal/runs/controls';
import type { Journal } from '../../../journal/store/journal';
import { openTurns, originOf, type StoredTurn } from '../../../journal/store/turns';
import { chatOf, isAllowed, type Ref } from '../origin';
import { type ChatEvent, type ChatMessage, chatMessageSchema } from '../service';
import {
  type InboxRow,
  findInboxRow,
  pendingInboxRows,
  updateInboxRow,
  turnsOfChat,
  latestStrangers,
  addInboxRow,
} from '../../../journal/chat/inbox';
import type { HostSettings } from '../../../journal/host-settings';

export type Pending = ChatMessage & { receivedAtMs: number };

export class Inbox {
  constructor(
    private readonly journal: Journal,
    private readonly settings: () => HostSettings,
    readonly source: string,
  ) {}

  /** On disk when it returns. Says what became of a message that is new. */
  store(event: ChatEvent): 'pending' | 'stranger' | null {
    if (event.type === 'message') return this.add(event.message);
    if (event.type === 'deleted') this.noteDeleted(event.chat, event.id);
    else this.noteEdited(event.message);
    return null;
  }

  find(chat: string, id: string): InboxRow | undefined {
    return findInboxRow(this.journal, { source: this.source, chat, id });
  }

  /** In the order in which they were written, which after a catch-up is not the order in which they came. */
  pending(): Pending[] {
    return pendingInboxRows(this.journal, this.source)
      .map(({ message, receivedAt }) => ({ ...chatMessageSchema.parse(JSON.parse(message)), receivedAtMs: receivedAt }))
      .sort((a, b) => a.sentAtMs - b.sentAtMs);
  }

  /**
   * Runs `act`, which returns the turn that it admitted if any, in the transaction that takes the messages out of the
   * inbox. It does nothing if one of them was edited or deleted since it was read.
   */
  settle(messages: ChatMessage[], act: (settings: HostSettings) => string | null): void {
    const settings = this.settings();
    this.journal.write(() => {
      const isUnchanged = ({ chat, id, digest }: ChatMessage): boolean => {
        const row = this.find(chat, id);
        return row?.state === 'pending' && row.digest === digest;
      };
      if (!messages.every(isUnchanged)) return;
      const turn = messages.every(({ sender }) => isAllowed(settings, this.source, sender)) ? act(settings) : null;
      for (const { chat, id } of messages) {
        updateInboxRow(this.journal, { source: this.source, chat, id }, { state: 'settled', message: null, turn });
      }
    });
  }

  noteDeleted(chat: string, id: string): void {
    const row = this.find(chat, id);
    if (!row || row.state === 'stranger') return;
    this.journal.write(() => {
      updateInboxRow(this.journal, { source: this.source, chat, id }, { state: 'settled', message: null, deleted: 1 });
      if (row.turn !== null) stop(this.journal, row.turn, 'deleted');
    });
  }

  /** The turns that this chat asked for and those that they handed on: the open ones, then the latest of the rest. */
  turnsOf(chat: string, finished: number): StoredTurn[] {
    return turnsOfChat(this.journal, this.source, chat, finished);
  }

  /** The requests that a turn is still open for. */
  openRequests(): Ref[] {
    const refs = openTurns(this.journal)
      .filter((turn) => originOf(turn).type === 'chat' && turn.stop === null)
      .map(chatOf)
      .flatMap(({ source, ref }) => (source === this.source ? [ref] : []));
    return [...new Map(refs.map((ref) => [`${ref.chat} ${ref.replyTo}`, ref])).values()];
  }

  /** Who was last turned away and is still not allowed, the latest first. */
  strangers(): string[] {
    const senders = new Set(latestStrangers(this.journal, this.source));
    return [...senders].filter((sender) => !isAllowed(this.settings(), this.source, sender)).slice(0, 5);
  }

  private add(message: ChatMessage): 'pending' | 'stranger' | null {
    const { chat, id, sender, digest } = message;
    if (this.find(chat, id)) return null;
    const row = { source: this.source, chat, id, sender, receivedAt: Date.now() };
    if (!isAllowed(this.settings(), this.source, sender)) {
      if (!message.addressed) return null;
      addInboxRow(this.journal, { ...row, state: 'stranger' });
      return 'stranger';
    }
    // In a group, the mention may be on the message before this one or after it.
    const mayJoin = (): boolean =>
      message.images.length > 0 ||
      this.pending().some((each) => each.chat === chat && each.sender === sender && each.images.length > 0);
    if (!message.addressed && !mayJoin()) return null;
    addInboxRow(this.journal, { ...row, state: 'pending', digest, message: JSON.stringify(message) });
    return 'pending';
  }

  private noteEdited(message: ChatMessage): void {
    const row = this.find(message.chat, message.id);
    if (!row || row.state === 'stranger' || row.digest === message.digest) return;
    const content = row.state === 'pending' ? JSON.stringify(message) : null;
    updateInboxRow(
      this.journal,
      { source: this.source, chat: row.chat, id: row.id },
      { digest: message.digest, message: content },
    );
  }
}

/** A live run must not go on until the next check. */
export function withdrawForbidden(journal: Journal, settings: () => HostSettings): void {
  for (const turn of openTurns(journal).filter((each) => originOf(each).type === 'chat' && each.stop === null)) {
    const { source, ref } = chatOf(turn);
    if (!isAllowed(settings(), source, ref.sender)) stop(journal, turn.name, 'forbidden');
  }
}
