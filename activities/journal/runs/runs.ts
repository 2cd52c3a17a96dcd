/** The phases of a run: reserved, then `sending` by compare-and-set, then ended. */
import type { Ending, Obstacle, RunFacts } from '../../../contract/facts';
import type { RunKind } from '../../../contract/states';
import type { RunPlan } from '../../../contract/steps';
import type { Tokens } from '../../../contract/turn';
import { liveCommand } from '../jobs/commands';
import { readSharedWaits } from '../queue/shared-waits';
import { type Journal, JournalRefusal, stored } from '../store/journal';
import { isCleared } from '../queue/queue';
import { getTurn, type StoredConversation, updateTurn } from '../store/turns';
import { noteWriter } from '../queue/last-writers';
import type { HostSettings } from '../host-settings';
import { KINDS, neverBegan } from '../../../contract/policy';

const MAX_DETAIL_LENGTH = 600;

/** Where a run went, which is all that a later host needs to find it again. */
export interface Dispatch {
  thread: string;
  rollout: string;
  /** The rollout file's size just before: all that follows belongs to this run. */
  offset: number;
  codex: string;
  boot: string;
  login: string;
  account: string | null;
  /** The model that it asked for. Runs that an earlier release sent have none. */
  model?: string;
  /** False for a run that adds no message to the thread. */
  hasInput: boolean;
  /** Had Codex tried to write anything to the file, some of it would be there, even if the disk filled. */
  takesWrites?: boolean;
  /** When the provider was last seen to serve it. Added to the run's row afterwards, and in no record. */
  servedAt?: number;
}

/** What a run yielded, for people to read. */
export interface Yield {
  tokens: Tokens;
  files: string[];
  /** What an `inspect` run reported. */
  findings: string | null;
  /** What the answer said was left to do. */
  remaining: string | null;
}

/** What a run has used so far, and its thread's total at that time. */
export interface LiveTokens {
  used: Tokens;
  total: Tokens;
}

interface RunRow {
  turn: string;
  key: string;
  kind: RunKind;
  n: number;
  phase: 'reserved' | 'sending' | 'ended';
  sends: number;
  seq: number;
  sentAt: number;
  dispatch: string;
  nativeId: string | null;
  ending: string | null;
  yield: string | null;
  liveTokens: string | null;
}

export interface SentRun extends Omit<RunFacts, 'thread'>, Pick<RunRow, 'turn' | 'key' | 'sentAt' | 'nativeId'> {
  dispatch: Dispatch;
  yield: Yield | null;
  liveTokens: LiveTokens | null;
}

/** Oldest first. */
export function sentRuns(journal: Journal, turn: string): SentRun[] {
  return journal.all<RunRow>('SELECT * FROM runs WHERE turn = ? AND sends > 0 ORDER BY seq', turn).map((row) => ({
    ...row,
    dispatch: stored<Dispatch>(row.dispatch),
    ending: stored<Ending>(row.ending),
    yield: stored<Yield>(row.yield),
    liveTokens: stored<LiveTokens>(row.liveTokens),
  }));
}

/** The latest runs on the conversation's thread, of any of its turns up to `lastTurnSeq`. Oldest first. */
export function runsOnThread(
  journal: Journal,
  { name, thread }: StoredConversation,
  most: number,
  lastTurnSeq = Infinity,
): SentRun[] {
  const sql = `SELECT DISTINCT name FROM turns CROSS JOIN runs ON runs.turn = turns.name
    WHERE conversation = ? AND turns.seq <= ? AND sends > 0 ORDER BY turns.seq DESC LIMIT ?`;
  return journal
    .all<{ name: string }>(sql, name, Math.min(lastTurnSeq, Number.MAX_SAFE_INTEGER), most)
    .flatMap((turn) => sentRuns(journal, turn.name))
    .filter(({ dispatch }) => dispatch.thread === thread)
    .sort((a, b) => a.seq - b.seq);
}

export function liveRun(journal: Journal, turn: string): SentRun | undefined {
  return sentRuns(journal, turn).find((run) => run.ending === null);
}

export function turnsWithLiveRuns(journal: Journal): string[] {
  return journal.all<{ turn: string }>("SELECT turn FROM runs WHERE phase = 'sending'").map(({ turn }) => turn);
}

export function reservations(journal: Journal, turn: string): number {
  return journal.all('SELECT 1 FROM runs WHERE turn = ?', turn).length;
}

/** The key of a record about one sending of a run. */
export function runRecordKey({ key, sends }: Pick<SentRun, 'key' | 'sends'>, what: string): string {
  return `run/${key}/${sends}/${what}`;
}

/** A reservation that is already there is adopted. */
export function reserveRun(journal: Journal, turn: string, { kind, n }: Pick<RunPlan, 'kind' | 'n'>): string {
  const key = `${kind}-${n}`;
  journal.write(() => {
    if (getTurn(journal, turn).endedAt !== null) throw new JournalRefusal('out_of_phase', `${turn} has already ended.`);
    if (journal.append(turn, `run/${key}`, 'run_reserved', { run: key, kind }) !== null) {
      journal.insert('runs', { turn, key, kind, n, phase: 'reserved' });
    }
  });
  return key;
}

/** Why the journal would not let this plan be sent, or null. */
export function whyNotSendable(journal: Journal, settings: HostSettings, name: string, plan: RunPlan): string | null {
  const turn = getTurn(journal, name);
  const runs = sentRuns(journal, name);
  const earlier = runs.find((run) => run.kind === plan.kind && run.n === plan.n);
  if (turn.stop !== null || turn.endedAt !== null) return 'the turn is stopped or over';
  if (turn.edited) return 'the request was edited';
  // A plan can wait in Temporal through a power cut, which may take lines from the thread.
  if ((plan.hostEpoch ?? journal.epoch) !== journal.epoch) return 'the host has restarted since it was planned';
  if (!isCleared(settings, turn)) return 'the turn has no permit';
  if (readSharedWaits(journal, settings, turn).quota?.scout === null)
    return 'a usage limit has struck since it was planned';
  if (runs.some((run) => run.ending === null)) return 'a run is live';
  if (liveCommand(journal, name)) return 'a check or a set-up is live';
  if (runs.reduce((sum, run) => sum + run.sends, 0) !== plan.sendsBefore)
    return 'it has been sent since it was planned';
  return earlier && !neverBegan(earlier) ? 'it may have begun before' : null;
}

/** The one door to Codex. Of any number of callers with the same plan, one gets through. */
export function markSending(
  journal: Journal,
  settings: HostSettings,
  name: string,
  plan: RunPlan,
  dispatch: Dispatch,
  spared: string[] | null,
): SentRun {
  const key = `${plan.kind}-${plan.n}`;
  return journal.write(() => {
    const row = journal.get<RunRow>('SELECT * FROM runs WHERE turn = ? AND key = ?', name, key);
    const why = row ? whyNotSendable(journal, settings, name, plan) : 'it is not reserved';
    if (!row || why !== null) throw new JournalRefusal('out_of_phase', `${name}/${key} cannot be sent: ${why ?? ''}.`);

    const turn = getTurn(journal, name);
    const sends = row.sends + 1;
    const sentAt = Date.now();
    const seq = journal.append(name, runRecordKey({ key, sends }, 'sending'), 'run_sending', {
      run: key,
      says: plan.says,
      ...dispatch,
    });
    const changes = {
      phase: 'sending',
      sends,
      seq,
      sentAt,
      dispatch: JSON.stringify(dispatch),
      nativeId: null,
      ending: null,
    };
    journal.update('runs', { turn: name, key }, changes);
    updateTurn(journal, name, {
      obstacle: null,
      startedAt: turn.startedAt ?? sentAt,
      spared: spared ? JSON.stringify(spared) : turn.spared,
    });
    if (turn.locked && KINDS[plan.kind].works) noteWriter(journal, settings, turn);
    return mustBeLive(journal, { turn: name, key, sends });
  });
}

export function mustBeLive(journal: Journal, { turn, key, sends }: Pick<SentRun, 'turn' | 'key' | 'sends'>): SentRun {
  const live = liveRun(journal, turn);
  if (live?.key === key && live.sends === sends) return live;
  throw new JournalRefusal('out_of_phase', `${turn}/${key} is not the live run.`);
}

export function markStarted(journal: Journal, run: SentRun, nativeId: string): void {
  journal.write(() => {
    mustBeLive(journal, run);
    journal.append(run.turn, runRecordKey(run, 'started'), 'run_started', { run: run.key, nativeId });
    journal.update('runs', { turn: run.turn, key: run.key }, { nativeId });
  });
}

export function noteObstacle(
  journal: Journal,
  name: string,
  { reason, detail: whole }: Omit<Obstacle, 'since'>,
): Obstacle {
  const detail = whole.slice(0, MAX_DETAIL_LENGTH).toWellFormed();
  return journal.write(() => {
    const turn = getTurn(journal, name);
    const before = stored<Obstacle>(turn.obstacle);
    const obstacle = { reason, detail, since: before?.reason === reason ? before.since : Date.now() };
    if (before?.reason !== reason) journal.append(name, `obstacle/${turn.version}`, 'obstacle', { reason, detail });
    updateTurn(journal, name, { obstacle: JSON.stringify(obstacle) });
    return obstacle;
  });
}
