/** Every message that concerns a source, kept by its id for ever, so that no copy of it counts twice. */
import { recordMove } from '../../../journal/chat/channels';
import { stop } from '../../../journal/runs/controls';
import type { Journal } from '../../../journal/store/journal';
import { findTurn, openTurns, originOf, type StoredTurn } from '../../../journal/store/turns';
import { chatOf, isAllowed, type Ref } from '../origin';
import { type ChatEvent, type ChatMessage } from '../service';
import {
  type InboxRow,
  findInboxRow,
  pendingInboxRows,
  updateInboxRow,
  turnsOfChat,
  latestStrangers,
  addInboxRow,
  hasCopy,
  wasMentionedIn,
} from '../../../journal/chat/inbox';
import type { HostSettings } from '../../../journal/host-settings';
import { hasAttachments } from './batches';
import { type Pending, storedSchema } from './pending';
import { questionAnsweredBy } from './questions';

/** What became of a message that is new. A `pending` one is no request yet, but may become part of one. */
type Stored = 'addressed' | 'pending' | 'stranger' | null;

export class Inbox {
  constructor(
    private readonly journal: Journal,
    private readonly settings: () => HostSettings,
    readonly source: string,
  ) {}

  /** On disk when it returns. */
  store(event: ChatEvent): Stored {
    if ('message' in event) return event.type === 'message' ? this.add(event.message) : this.noteEdited(event.message);
    if (event.type === 'deleted') this.noteDeleted(event.chat, event.id);
    else recordMove(this.journal, this.source, event.chat, event.to);
    return null;
  }

  find(chat: string, id: string): InboxRow | undefined {
    return findInboxRow(this.journal, { source: this.source, chat, id });
  }

  /** In the order in which they were written, which after a catch-up is not the order in which they came. */
  pending(): Pending[] {
    return pendingInboxRows(this.journal, this.source)
      .map(({ message, receivedAt }) => ({ ...storedSchema.parse(JSON.parse(message)), receivedAtMs: receivedAt }))
      .sort((a, b) => a.sentAtMs - b.sentAtMs);
  }

  /** Whether they are all still pending, as they were when they were read. */
  isUnchanged(messages: ChatMessage[]): boolean {
    return messages.every(({ chat, id, digest }) => {
      const row = this.find(chat, id);
      return row?.state === 'pending' && row.digest === digest;
    });
  }

  /**
   * Runs `act`, which returns the turn that it admitted if any, in the transaction that takes the messages out of the
   * inbox. It does nothing if one of them was edited or deleted since it was read.
   */
  settle(messages: ChatMessage[], act: (settings: HostSettings) => string | null): void {
    const settings = this.settings();
    this.journal.write(() => {
      if (!this.isUnchanged(messages)) return;
      const turn = messages.every(({ sender }) => isAllowed(settings, this.source, sender)) ? act(settings) : null;
      const state = messages.some(({ addressed }) => addressed) ? 'settled' : 'ignored';
      for (const { chat, id } of messages) {
        updateInboxRow(this.journal, { source: this.source, chat, id }, { state, message: null, turn });
      }
    });
  }

  noteDeleted(chat: string, id: string): void {
    const row = this.find(chat, id);
    if (!row || row.state === 'stranger') return;
    this.journal.write(() => {
      updateInboxRow(this.journal, { source: this.source, chat, id }, { state: 'settled', message: null, deleted: 1 });
      if (row.turn !== null && findTurn(this.journal, row.turn)) stop(this.journal, row.turn, 'deleted');
    });
  }

  /** The turns that this chat asked for and those that they handed on: the open ones, then the latest of the rest. */
  turnsOf(chat: string, finished: number): StoredTurn[] {
    return turnsOfChat(this.journal, this.source, chat, finished);
  }

  /** The requests that a turn is still open for. */
  openRequests(only: 'running' | 'all'): Ref[] {
    const refs = openTurns(this.journal)
      .filter((turn) => originOf(turn).type === 'chat' && turn.stop === null)
      .filter(({ state }) => only === 'all' || state === only)
      .map(chatOf)
      .flatMap(({ source, ref }) => (source === this.source ? [ref] : []));
    return [...new Map(refs.map((ref) => [`${ref.chat} ${ref.replyTo}`, ref])).values()];
  }

  /** Who was last turned away and is still not allowed, the latest first. */
  strangers(): string[] {
    const senders = new Set(latestStrangers(this.journal, this.source));
    return [...senders].filter((sender) => !isAllowed(this.settings(), this.source, sender)).slice(0, 5);
  }

  private add(message: ChatMessage): Stored {
    const { journal, source } = this;
    const { chat, id, sender, digest, thread, direct, copyKey = null } = message;
    if (this.find(chat, id) || (copyKey !== null && hasCopy(journal, { source, chat }, copyKey))) return null;
    const row = { source, chat, id, sender, copyKey, receivedAt: Date.now(), sentAt: message.sentAtMs };
    if (!isAllowed(this.settings(), source, sender)) {
      if (!message.addressed || message.viaApp) return null;
      addInboxRow(journal, { ...row, state: 'stranger' });
      return 'stranger';
    }
    const isLateMention = message.addressed && message.edited === true && !direct;
    const isInOurThread = thread !== null && wasMentionedIn(journal, { source, chat }, thread, message.sentAtMs);
    const addressed = message.addressed || this.needsNoMention(message, isInOurThread);
    if (!addressed && !this.mayJoin(message)) {
      // So that no later catch-up, under another setting, makes a request of it.
      if (isInOurThread) addInboxRow(journal, { ...row, state: 'ignored' });
      return null;
    }
    const mentionIn = message.addressed && !direct && !isLateMention ? (thread ?? id) : null;
    const stored = JSON.stringify({ ...message, addressed, isLateMention });
    addInboxRow(journal, { ...row, state: 'pending', digest, mentionIn, message: stored });
    return addressed && !isLateMention ? 'addressed' : 'pending';
  }

  private needsNoMention(message: ChatMessage, isInOurThread: boolean): boolean {
    // What opens with another's name is for them.
    if (message.forwarded || /^\s*@/.test(message.text)) return false;
    if (isInOurThread && this.settings().sources.get(this.source)?.mention === 'once') return true;
    return questionAnsweredBy(this.journal, this.source, message) !== undefined;
  }

  /** In a group, the mention may be on the message before this one or after it. */
  private mayJoin(message: ChatMessage): boolean {
    const invites = (each: ChatMessage): boolean => hasAttachments(each) || each.cutAt !== undefined;
    const isSenders = ({ chat, sender }: ChatMessage): boolean => chat === message.chat && sender === message.sender;
    return invites(message) || this.pending().some((each) => isSenders(each) && invites(each));
  }

  private noteEdited(message: ChatMessage): Stored {
    const { chat, id, digest } = message;
    const row = this.find(chat, id);
    if (!row) return message.edited && message.addressed && !message.direct ? this.add(message) : null;
    if (row.state === 'stranger' || row.deleted) return null;
    const update = (changes: Partial<InboxRow>): void =>
      updateInboxRow(this.journal, { source: this.source, chat, id }, changes);
    const before = row.message === null ? null : storedSchema.parse(JSON.parse(row.message));
    if (message.edited && message.addressed && (row.state === 'ignored' || before?.addressed === false)) {
      update({ state: 'pending', digest, message: JSON.stringify({ ...message, isLateMention: true }) });
      return 'pending';
    }
    if (row.digest === digest && before === null) return null;
    const { addressed, isLateMention } = before ?? {};
    update({ digest, message: before && JSON.stringify({ ...message, addressed, isLateMention }) });
    return null;
  }
}

/** A live run must not go on until the next check. */
export function withdrawForbidden(journal: Journal, settings: () => HostSettings): void {
  for (const turn of openTurns(journal).filter((each) => originOf(each).type === 'chat' && each.stop === null)) {
    const { source, ref } = chatOf(turn);
    if (!isAllowed(settings(), source, ref.sender)) stop(journal, turn.name, 'forbidden');
  }
}
