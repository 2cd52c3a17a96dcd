import type { JsonValue } from '../../../contract/json';
import { splitTurnName } from '../../../contract/names';
import { Refusal } from '../../../contract/refusal';
import type { Reason, State } from '../../../contract/states';
import { type Journal, stored } from './journal';

type Flag = 0 | 1;

/** Where a request came from and where its replies go. A handed-on turn has the origin of the original request. */
export type Origin = { type: 'local' } | SourceOrigin;

export interface SourceOrigin {
  /** The key of its `Source` in `worker/sources.ts`. */
  type: string;
  /** Which one of that type, such as a bot's name in the config. */
  source: string;
  audience: 'private' | 'group';
  /** What the source needs to find the request again and to answer it. Nothing else reads it. */
  ref: Record<string, JsonValue>;
}

export interface StoredTurn {
  /** The journal position of its admission. */
  seq: number;
  /** Its place among all turns, from 1. */
  number: number;
  name: string;
  conversation: string;
  agent: string;
  identity: string;
  workflowId: string;
  workspace: string;
  readOnly: Flag;
  /** What its request put on top of the agent's settings. `settingsOfTurn` reads it. */
  overrides: string | null;
  /** Its check and its limits, for `jobOf`. */
  job: string | null;
  /** What counts towards its limits, for `budgetOf`. */
  spent: string | null;
  origin: string;
  parent: string | null;
  root: string | null;
  depth: number;
  title: string;
  imageCount: number;
  hasSchema: Flag;
  /** The journal position at which its text first came: earlier than `seq` for a steer that became a turn. */
  askedSeq: number;
  createdAt: number;
  startedAt: number | null;
  endedAt: number | null;
  version: number;
  state: State;
  reason: Reason | null;
  standing: string;
  since: number;
  /** Its order in the conversation, while it is `placed`. */
  rank: number;
  placed: Flag;
  /** Its order in the line for permits and workspaces. Null while an earlier turn of its conversation comes first. */
  ready: number | null;
  /** Whether it still waits for the turns that it was sent to come after. It is not in the line meanwhile. */
  awaits: Flag;
  permit: Flag;
  /** Whether it is its workspace's one writer. */
  locked: Flag;
  stop: 'stop' | 'deleted' | 'forbidden' | null;
  halted: Flag;
  edited: Flag;
  obstacle: string | null;
  /** The tool calls of earlier turns that were still running when this one began. A stop leaves them alone. */
  spared: string | null;
  imagesRefusedAt: number | null;
  imagesRejoined: Flag;
  review: 'merged' | 'discarded' | null;
  /** When a person marked it as reviewed. */
  reviewedAt: number | null;
}

export interface StoredConversation {
  name: string;
  agent: string;
  workspace: string;
  /** The folder of the user's checkout that `workspace` stands for, if that is in a worktree. */
  worktreeOf: string | null;
  /** The name of that worktree, for `worktreeIn`. */
  worktree: string | null;
  /** That worktree's top folder. It is read from there, and is no column. */
  worktreeRoot?: string;
  thread: string | null;
  rollout: string | null;
  /** The hash of the guidance that the thread was last given. */
  guidance: string | null;
  usedTools: Flag;
  /** The Codex process in which a script of this thread was left yielded. */
  scriptsLeftIn: string | null;
}

export function findTurn(journal: Journal, name: string): StoredTurn | undefined {
  return journal.get('SELECT * FROM turns WHERE name = ?', name);
}

export function getTurn(journal: Journal, name: string): StoredTurn {
  const turn = findTurn(journal, name);
  if (turn) return turn;
  splitTurnName(name);
  throw new Refusal('not_found', `There is no turn ${name}. \`turnkeep ls\` lists the turns.`);
}

export function nextTurnNumber(journal: Journal): number {
  return (journal.get<{ last: number | null }>('SELECT max(number) AS last FROM turns')?.last ?? 0) + 1;
}

export function updateTurn(journal: Journal, name: string, changes: Partial<StoredTurn>): void {
  journal.update('turns', { name }, changes);
}

export function openTurns(journal: Journal): StoredTurn[] {
  return journal.all('SELECT * FROM turns WHERE endedAt IS NULL ORDER BY seq');
}

/** Zero while there is no turn. */
export function newestTurnSeq(journal: Journal): number {
  return journal.get<{ seq: number | null }>('SELECT max(seq) AS seq FROM turns')?.seq ?? 0;
}

export function openWorkflows(journal: Journal): Pick<StoredTurn, 'name' | 'workflowId'>[] {
  return journal.all('SELECT name, workflowId FROM turns WHERE endedAt IS NULL');
}

export function originOf(turn: StoredTurn): Origin {
  return stored<Origin>(turn.origin);
}

export function findConversation(journal: Journal, name: string): StoredConversation | undefined {
  const row = journal.get<StoredConversation>('SELECT * FROM conversations WHERE name = ?', name);
  if (!row?.worktree) return row;
  const worktree = journal.get<{ root: string }>('SELECT root FROM worktrees WHERE name = ?', row.worktree);
  return { ...row, worktreeRoot: worktree?.root };
}

export function conversationOf(journal: Journal, turn: StoredTurn): StoredConversation {
  const conversation = findConversation(journal, turn.conversation);
  if (!conversation) throw new Error(`The journal has lost the conversation of ${turn.name}.`);
  return conversation;
}

export function updateConversation(journal: Journal, name: string, changes: Partial<StoredConversation>): void {
  journal.update('conversations', { name }, changes);
}

export function addConversation(
  journal: Journal,
  conversation: Pick<StoredConversation, 'name' | 'agent' | 'workspace' | 'worktreeOf' | 'worktree'>,
): void {
  journal.insert('conversations', conversation);
}
