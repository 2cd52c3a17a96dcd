/** Which turns are in which part of the inbox, and the mark that a person puts on those that they have reviewed. */
import type { InboxQuery, Mark, Section, SectionCounts } from '../../../contract/console';
import { Refusal } from '../../../contract/refusal';
import { getConversation } from '../review/reviews';
import { UNANSWERED } from '../runs/questions';
import type { Journal } from '../store/journal';
import { getTurn, type StoredTurn } from '../store/turns';
import { REPOSITORY } from './repositories';

const WATCHED_OPEN_TURNS = 50;

const SECTION = `CASE
  WHEN state = 'held' THEN 'needs_you'
  WHEN endedAt IS NULL THEN 'active'
  WHEN review IS NOT NULL OR reviewedAt IS NOT NULL OR state IN ('stopped', 'withdrawn') THEN 'past'
  WHEN ${UNANSWERED} THEN 'needs_you'
  ELSE 'to_review' END`;

export type ListedTurn = StoredTurn & { section: Section };
type Filter = Pick<InboxQuery, 'state' | 'repository' | 'conversation' | 'text'>;

/** SQLite folds only the case of ASCII letters, so each character gets a class of its own. */
function patternOf(word: string): string {
  const classOf = (character: string): string => {
    const cases = new Set([character, character.toLowerCase(), character.toUpperCase()]);
    const single = [...cases].filter((each) => each.length === character.length);
    return single.length > 1 || '*?['.includes(character) ? `[${single.join('')}]` : character;
  };
  return `*${Array.from(word, classOf).join('')}*`;
}

function whereOf({ state, repository, conversation, text = '' }: Filter): { sql: string; values: object } {
  const patterns = (text.match(/[^\s\0]+/g) ?? []).map(patternOf);
  const words = Object.fromEntries(patterns.map((pattern, index) => [`word${index}`, pattern]));
  const conditions = [
    state && 'state IN (SELECT value FROM json_each(@states))',
    conversation !== undefined && 'conversation = @conversation',
    repository !== undefined &&
      `+conversation IN (SELECT c.name FROM conversations c WHERE ${REPOSITORY} = @repository)`,
    ...patterns.map((_, index) => `name || ' ' || title || ' ' || agent GLOB @word${index}`),
  ];
  return {
    sql: conditions.filter(Boolean).join(' AND ') || 'true',
    values: { states: JSON.stringify(state), conversation, repository, ...words },
  };
}

/** The last to be sent comes first. */
export function listTurns(journal: Journal, query: InboxQuery): { turns: ListedTurn[]; next: string | null } {
  const { section = null, before = Number.MAX_SAFE_INTEGER, limit } = query;
  const { sql, values } = whereOf(query);
  const found = journal.all<ListedTurn>(
    `SELECT *, ${SECTION} AS section FROM turns
     WHERE seq < @before AND ${sql} AND (@section IS NULL OR section = @section) ORDER BY seq DESC LIMIT @most`,
    { ...values, section, before, most: limit + 1 },
  );
  const turns = found.slice(0, limit);
  return { turns, next: found.length > limit ? String(turns.at(-1)?.seq) : null };
}

export function countSections(journal: Journal, filter: Filter = {}): SectionCounts {
  const { sql, values } = whereOf(filter);
  const rows = journal.all<{ section: Section; count: number }>(
    `SELECT ${SECTION} AS section, count(*) AS count FROM turns WHERE ${sql} GROUP BY section`,
    values,
  );
  const counts = { needs_you: 0, to_review: 0, active: 0, past: 0 };
  for (const { section, count } of rows) counts[section] = count;
  return counts;
}

export function listedTurns(journal: Journal, names: string[]): ListedTurn[] {
  const sql = `SELECT *, ${SECTION} AS section FROM turns WHERE name IN (SELECT value FROM json_each(?)) ORDER BY +seq DESC`;
  return journal.all(sql, JSON.stringify(names));
}

/** These change without a record: a running turn's log and tokens, and what the first of the others wait for. */
export function unsteadyTurns(journal: Journal): string[] {
  const sql = `SELECT name FROM turns WHERE state = 'running' UNION
    SELECT * FROM (SELECT name FROM turns INDEXED BY turns_open WHERE endedAt IS NULL ORDER BY seq LIMIT ?)`;
  return journal.all<{ name: string }>(sql, WATCHED_OPEN_TURNS).map(({ name }) => name);
}

/** The turn before this one in its conversation. If that ended on a question, this one has answered it. */
export function turnBefore(journal: Journal, name: string): string | undefined {
  const { conversation, seq } = getTurn(journal, name);
  const sql = 'SELECT name FROM turns WHERE conversation = ? AND seq < ? ORDER BY seq DESC LIMIT 1';
  return journal.get<{ name: string }>(sql, conversation, seq)?.name;
}

/** Returns the turns that it changed. */
export function markReviewed(journal: Journal, { turns, conversation, through, reviewed = true }: Mark): string[] {
  return journal.write(() => {
    if (conversation !== undefined) getConversation(journal, conversation);
    const open = turns?.map((name) => getTurn(journal, name)).find(({ endedAt }) => endedAt === null);
    if (open) throw new Refusal('conflict', `${open.name} is still ${open.state}. Nothing was marked.`);
    const chosen = turns
      ? 'name IN (SELECT value FROM json_each(@turns))'
      : `${conversation === undefined ? 'number <= @through' : 'conversation = @conversation'} AND ${SECTION} = 'to_review'`;
    const sql = `UPDATE turns SET reviewedAt = @at WHERE ${chosen} AND (reviewedAt IS NULL) != (@at IS NULL) RETURNING name`;
    const values = { at: reviewed ? Date.now() : null, turns: JSON.stringify(turns), conversation, through };
    return journal.all<{ name: string }>(sql, values).map(({ name }) => name);
  });
}
