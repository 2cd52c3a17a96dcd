/** The messages that a reply or notice becomes in a chat. Each change of a turn's part is also a record. */
import { Refusal } from '../../../contract/refusal';
import type { Delivery } from '../../../contract/turn';
import type { Journal } from '../store/journal';
import { outboxOf } from './outbox';
import { findTurn, getTurn } from '../store/turns';

export interface StoredPart {
  seq: number;
  /** The turn, or for an answer to a command, a name that no turn can have. */
  owner: string;
  key: string;
  message: string;
  source: string;
  /** JSON, as are the next three. */
  recipient: string;
  /** Beside a file, they are what is sent if the file is refused. */
  blocks: string;
  file: string | null;
  buttons: string | null;
  /** One of its buttons has been pressed. */
  pressed: 0 | 1;
  /** It shows a question of its turn's. */
  asks: 0 | 1;
  /** The service's own, once it is known. */
  messageId: string | null;
  state: Delivery['state'];
  detail: string | null;
  plain: 0 | 1;
  /** How often a person has had it sent again. */
  round: number;
  /** No workflow waits for it, so the host sends it by itself. */
  loose: 0 | 1;
  sentAt: number | null;
  changes: number;
}

export type Piece = Pick<StoredPart, 'blocks'> & Partial<Pick<StoredPart, 'file' | 'buttons' | 'asks'>>;

/** The `message` of a turn's status, which nothing waits for. */
export const STATUS = 'status';

export function isOpen({ state }: StoredPart): boolean {
  return state === 'reserved' || state === 'sent';
}

export function partsOf(journal: Journal, owner: string): StoredPart[] {
  return journal.all('SELECT * FROM chat_parts WHERE owner = ? ORDER BY seq', owner);
}

export function partsOfMessage(
  journal: Journal,
  { owner, message }: Pick<StoredPart, 'owner' | 'message'>,
): StoredPart[] {
  return partsOf(journal, owner).filter((part) => part.message === message);
}

/** The parts that show a question, latest first: the one with that id, and those of open turns. */
export function askingParts(journal: Journal, source: string, messageId: string): StoredPart[] {
  const open = 'SELECT name FROM turns WHERE endedAt IS NULL';
  const sql = `SELECT * FROM chat_parts WHERE source = ? AND asks = 1 AND (messageId = ? OR owner IN (${open})) ORDER BY seq DESC`;
  return journal.all(sql, source, messageId);
}

export function markPressed(journal: Journal, seq: number): void {
  journal.update('chat_parts', { seq }, { pressed: 1 });
}

export function findPart(journal: Journal, seq: number): StoredPart | undefined {
  return journal.get('SELECT * FROM chat_parts WHERE seq = ?', seq);
}

export function getPart(journal: Journal, seq: number): StoredPart {
  const part = findPart(journal, seq);
  if (!part) throw new Error(`The journal has lost the part ${seq}.`);
  return part;
}

export function looseParts(journal: Journal, source: string): StoredPart[] {
  return journal.all(
    "SELECT * FROM chat_parts WHERE source = ? AND loose = 1 AND state IN ('reserved', 'sent') AND message != ? ORDER BY +seq",
    source,
    STATUS,
  );
}

type Heading = Pick<StoredPart, 'owner' | 'message' | 'source' | 'recipient' | 'loose'>;

/** The first split of a message stands, however a later version would split it. */
export function reserveParts(journal: Journal, message: Heading, split: () => Piece[]): StoredPart[] {
  if (partsOfMessage(journal, message).length === 0) appendParts(journal, message, split());
  return partsOfMessage(journal, message);
}

export function appendParts(
  journal: Journal,
  { owner, message, source, recipient, loose }: Heading,
  pieces: Piece[],
): void {
  const heading = { owner, message, source, recipient, loose };
  journal.write(() => {
    const before = partsOfMessage(journal, heading).length;
    for (const [index, piece] of pieces.entries())
      journal.insert('chat_parts', {
        ...heading,
        ...piece,
        key: `${message}/${before + index + 1}`,
        state: 'reserved',
      });
    for (const { seq } of partsOfMessage(journal, heading).slice(before))
      changePart(journal, seq, { state: 'reserved' });
  });
}

type Change = Pick<StoredPart, 'state'> &
  Partial<Pick<StoredPart, 'detail' | 'plain' | 'round' | 'loose' | 'sentAt' | 'blocks'>>;

/** `id` is the service's own for the message. */
export function changePart(journal: Journal, seq: number, change: Change, id: string | null = null): void {
  journal.write(() => {
    const { owner, key, changes, buttons } = getPart(journal, seq);
    const { state, detail = null } = change;
    // A message with buttons is shown once more without them.
    const done = state === 'confirmed' && { messageId: id, ...(buttons === null && { blocks: '[]' }) };
    journal.update('chat_parts', { seq }, { ...change, detail, changes: changes + 1, ...done });
    if (findTurn(journal, owner))
      journal.append(owner, `part/${key}/${changes}`, 'delivery', { part: key, state, detail, id });
  });
}

/** False once its turn was stopped, or the state that a notice tells of is over. */
export function isDue(journal: Journal, { owner, message, loose }: StoredPart): boolean {
  if (loose) return true;
  const { stop, endedAt } = getTurn(journal, owner);
  return (stop === null || endedAt !== null) && outboxOf(journal, owner).some(({ key }) => key === message);
}

export function deliveryOf(journal: Journal, part: StoredPart): Delivery {
  const { key, state, detail } = part;
  if (!isOpen(part) || isDue(journal, part)) return { key, state, detail };
  return {
    key,
    state: state === 'sent' ? 'unknown' : 'failed',
    detail: 'The turn moved on before this was delivered.',
  };
}

export function deliveriesOf(journal: Journal, turn: string): Delivery[] {
  return partsOf(journal, turn).map((part) => deliveryOf(journal, part));
}

export function isInDoubt({ state }: Delivery): boolean {
  return state === 'unknown' || state === 'failed';
}

/** Without `key`, every part of a reply that is `unknown` or `failed`. Returns how many will go out again. */
export function resend(journal: Journal, turn: string, key?: string): number {
  return journal.write(() => {
    const parts = partsOf(journal, getTurn(journal, turn).name).filter(
      (part) =>
        (key === undefined ? part.message.startsWith('reply/') : part.key === key) &&
        isInDoubt(deliveryOf(journal, part)),
    );
    if (parts.length === 0) {
      const which = key === undefined ? 'no part of a reply' : `no part ${JSON.stringify(key.slice(0, 80))}`;
      throw new Refusal('conflict', `${turn} has ${which} that is unknown or failed, so nothing was sent.`);
    }
    for (const { seq, round } of parts) changePart(journal, seq, { state: 'reserved', round: round + 1, loose: 1 });
    return parts.length;
  });
}
