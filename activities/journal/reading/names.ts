/** What a name that a person typed stands for. */
import { distance } from 'fastest-levenshtein';
import type { Named } from '../../../contract/host-api';
import { checkTypedName, LAST } from '../../../contract/names';
import { Refusal } from '../../../contract/refusal';
import type { Journal } from '../store/journal';
import { findConversation, findTurn, type StoredTurn } from '../store/turns';

const LISTED = 8;
/** How many of the latest turns are searched for a name that is only alike. */
const RECENT = 2000;
const NUMBER = /^\d{1,15}$/;
const GENERATED_ID = /\/[0-9a-hjkmnp-tv-z]{10}$/;
/** Sorts after every character that a name may have. */
const END = '~';

interface Match {
  kind: Named['kind'];
  /** The turn, or the conversation's latest. */
  turn: StoredTurn;
}

/**
 * A whole name, `last` and a number go before a prefix. A name that ends in a slash is a conversation's, in full.
 * Throws a `Refusal` that lists the candidates unless exactly one thing is meant.
 */
export function resolveName(journal: Journal, name: string): Named {
  checkTypedName(name);
  const whole = wholeMatches(journal, name);
  const [match, ...others] = whole.length > 0 ? whole : prefixMatches(journal, name);
  if (match === undefined) throw unknown(journal, name);
  if (others.length > 0) {
    const lines = [`${name} could mean more than one thing. Say which:`, ...listing([match, ...others])];
    throw new Refusal('invalid', lines.join('\n'));
  }
  const { kind, turn } = match;
  const current = kind === 'conversation' ? (firstOpenTurn(journal, turn.conversation) ?? turn) : turn;
  return { kind, conversation: turn.conversation, turn: turn.name, current: current.name };
}

/** The conversations that a name which is none may be a slip for, the likeliest first. */
export function conversationsLike(journal: Journal, name: string): string[] {
  if (findConversation(journal, name)) return [];
  const meant = [...wholeMatches(journal, name), ...prefixMatches(journal, name)].map(({ turn }) => turn.conversation);
  const recent = recentTurns(journal).map(({ conversation }) => conversation);
  return [...new Set([...meant, ...alike(name, recent, (each) => [each])])].slice(0, LISTED);
}

function wholeMatches(journal: Journal, name: string): Match[] {
  const turn = turnCalled(journal, name);
  return [...(turn ? [{ kind: 'turn' as const, turn }] : []), ...conversationCalled(journal, name.replace(/\/$/, ''))];
}

function turnCalled(journal: Journal, name: string): StoredTurn | undefined {
  if (name === LAST) return journal.get('SELECT * FROM turns WHERE parent IS NULL ORDER BY seq DESC LIMIT 1');
  return NUMBER.test(name)
    ? journal.get('SELECT * FROM turns WHERE number = ?', Number(name))
    : findTurn(journal, name);
}

function conversationCalled(journal: Journal, name: string): Match[] {
  const turn = journal.get<StoredTurn>('SELECT * FROM turns WHERE conversation = ? ORDER BY seq DESC LIMIT 1', name);
  return turn ? [{ kind: 'conversation', turn }] : [];
}

/** A number is never a prefix: a slip in one must not reach another turn. */
function prefixMatches(journal: Journal, name: string): Match[] {
  if (name === LAST || NUMBER.test(name) || name.endsWith('/')) return [];
  if (name.includes('/')) {
    const sql = 'SELECT * FROM turns WHERE name > ? AND name < ? ORDER BY +seq DESC LIMIT ?';
    const turns = journal.all<StoredTurn>(sql, name, name + END, LISTED + 1);
    return turns.some((turn) => cutsNumber(name, turn.name)) ? [] : turns.map((turn) => ({ kind: 'turn', turn }));
  }
  const sql = 'SELECT name FROM conversations WHERE name > ? AND name < ? ORDER BY rowid DESC LIMIT ?';
  return journal
    .all<{ name: string }>(sql, name, name + END, LISTED + 1)
    .flatMap((conversation) => conversationCalled(journal, conversation.name));
}

/** A script that asks after `nightly/4` does not mean `nightly/42`. */
function cutsNumber(prefix: string, turn: string): boolean {
  const isInNumber = /^\d\d$/.test(turn.slice(prefix.length - 1, prefix.length + 1));
  return isInNumber && !(GENERATED_ID.test(turn) && /\/.*[a-z]/.test(turn));
}

function firstOpenTurn(journal: Journal, conversation: string): StoredTurn | undefined {
  const sql = 'SELECT * FROM turns WHERE endedAt IS NULL AND +conversation = ? ORDER BY placed DESC, rank, seq LIMIT 1';
  return journal.get(sql, conversation);
}

function recentTurns(journal: Journal): StoredTurn[] {
  return journal.all('SELECT * FROM turns ORDER BY seq DESC LIMIT ?', RECENT);
}

/** Those with a name that begins with the text, or is a slip or two away from it. */
function alike<T>(text: string, things: T[], namesOf: (thing: T) => string[]): T[] {
  const typed = text.toLowerCase();
  const slips = typed.length < 3 ? 0 : typed.length < 5 ? 1 : 2;
  const gap = (name: string): number =>
    Math.min(
      distance(typed, name),
      name.startsWith(typed) ? slips : Infinity,
      // Nobody types the hash at the end of a name that Turnkeep made.
      distance(typed, name.replace(/-[0-9a-f]{8,12}$/, '')),
    );
  return things
    .map((thing) => ({ thing, gap: Math.min(...namesOf(thing).map((name) => gap(name.toLowerCase()))) }))
    .filter((each) => each.gap <= slips)
    .sort((a, b) => a.gap - b.gap)
    .map(({ thing }) => thing);
}

function unknown(journal: Journal, name: string): Refusal {
  const recent = recentTurns(journal);
  const missing = `There is no ${name.endsWith('/') ? 'conversation' : 'turn'} ${name}`;
  if (recent.length === 0) return new Refusal('not_found', `${missing}: nothing has been sent to this home yet.`);
  const namesOf = (turn: StoredTurn): string[] => [turn.name, ...turn.name.split('/')];
  const near = NUMBER.test(name) ? [] : alike(name.replace(/\/$/, ''), recent, namesOf);
  const lines = [
    `${missing}. ${near.length > 0 ? 'These have a name like it:' : 'The latest are:'}`,
    ...listing((near.length > 0 ? near : recent).map((turn) => ({ kind: 'turn', turn }))),
    'Name a turn as <conversation>/<id>, or by its conversation, a prefix, its number or `last`.',
  ];
  return new Refusal('not_found', lines.join('\n'));
}

function listing(matches: Match[]): string[] {
  const rows = matches.slice(0, LISTED).map(({ kind, turn }) => ({
    number: kind === 'turn' ? String(turn.number) : '',
    name: kind === 'turn' ? turn.name : `${turn.conversation}/`,
    title: turn.title,
  }));
  const width = (column: 'number' | 'name'): number => Math.max(...rows.map((row) => row[column].length));
  const lines = rows.map(({ number, name, title }) =>
    `  ${number.padStart(width('number'))}  ${name.padEnd(width('name'))}  ${title}`.trimEnd(),
  );
  return matches.length > LISTED ? [...lines, '  And more. `turnkeep ls` lists the turns.'] : lines;
}
