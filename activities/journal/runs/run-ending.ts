import type { Bucket, Ending } from '../../../contract/facts';
import { recordDraft } from '../jobs/drafts';
import { checkOf } from '../jobs/job';
import { addToLog, type LogItem } from '../log/log';
import { clearScout, beginSharedWait } from '../queue/shared-waits';
import { type Brief, recordHandoffs, recordRepairedBriefs } from './handoffs';
import type { Journal } from '../store/journal';
import { type Aside, postMessage, postReply } from '../replies/outbox';
import { recordQuestion } from './questions';
import { mustBeLive, runRecordKey, type SentRun, sentRuns, type Yield } from './runs';
import { answerWithSteers, settleSteers } from '../requests/steers';
import { getTurn, type StoredTurn, updateConversation } from '../store/turns';
import { endSharedWait } from '../queue/wait-store';
import { gotThrough, othersGotThrough } from '../queue/got-through';
import type { HostSettings } from '../host-settings';
import { KINDS, sharedWaitBegunBy } from '../../../contract/policy';
import { modelOfTurn } from '../requests/overrides';

/** All that was learnt about a run that is over. */
export interface RunResult extends Yield {
  ending: Omit<Ending, 'at' | 'codex' | 'othersGotThrough'>;
  commands: { command: string; exitCode: number | null }[];
  /** For the log, which may have some of it already. */
  log?: LogItem[];
  /** The answer without its report. Null when there is nothing to send. */
  prose: string | null;
  briefs: Brief[];
  messages: Aside[];
  question: string | null;
  /** The ids of the user messages that the thread took. */
  clientIds: string[];
  /** The reset time that came with a usage limit. */
  resetAt: number | null;
  /** The limit that struck, if it is not the account's main one. */
  limitId?: string;
  /** The login as Codex left it, if it renewed the token while it failed. */
  renewedLogin?: string;
  usedTools: boolean;
  leftScripts: boolean;
}

/** One transaction, so that no crash can part a run's end from its reply, its handoffs or the wait that it causes. */
export function endRun(journal: Journal, settings: HostSettings, run: SentRun, result: RunResult): void {
  journal.write(() => {
    mustBeLive(journal, run);
    const turn = getTurn(journal, run.turn);
    const previous = sentRuns(journal, run.turn).at(-2);
    const { tokens, files, findings, remaining, commands } = result;
    const evidence = {
      ...result.ending,
      codex: run.dispatch.codex,
      othersGotThrough: othersGotThrough(journal, run.turn, previous?.ending?.at ?? run.sentAt, (previous ?? run).seq),
    };
    const record = { run: run.key, ...evidence, commands, files, tokens, findings, remaining };
    for (const item of result.log ?? []) addToLog(journal, run, item);
    journal.append(run.turn, runRecordKey(run, 'ended'), 'run_ended', record);
    const ending: Ending = { ...evidence, at: Date.now() };
    const yielded: Yield = { tokens, files, findings, remaining };
    const changes = { phase: 'ended', ending: JSON.stringify(ending), yield: JSON.stringify(yielded) };
    journal.update('runs', { turn: run.turn, key: run.key }, changes);

    const goesOn = ending.outcome !== 'completed' && ending.outcome !== 'refused';
    settleSteers(journal, run.turn, ending.mayLackLines && goesOn ? null : result.clientIds);
    for (const message of result.messages) postMessage(journal, turn, run.key, message);
    const endsTurn = ending.outcome === 'completed' && checkOf(turn) === null;
    if (result.question !== null) recordQuestion(journal, run, result.question, endsTurn);
    if (ending.outcome === 'question') answerWithSteers(journal, settings, turn);
    recordAnswer(journal, turn, run, result);
    if (result.usedTools) updateConversation(journal, turn.conversation, { usedTools: 1 });
    if (result.leftScripts) updateConversation(journal, turn.conversation, { scriptsLeftIn: run.dispatch.codex });

    clearScout(journal, run.turn);
    updateSharedWaits(journal, settings, turn, run, result);
  });
}

function recordAnswer(journal: Journal, turn: StoredTurn, run: SentRun, { prose, briefs, ending }: RunResult): void {
  if (KINDS[run.kind].yields === 'briefs') recordRepairedBriefs(journal, run, briefs);
  else if (checkOf(turn) === null) {
    if (prose !== null) postReply(journal, turn, run.key, prose);
    recordHandoffs(journal, run, briefs);
  } else if (ending.answer?.asks) {
    // A question cannot wait for the check.
    if (prose !== null) postMessage(journal, turn, run.key, { id: 'answer', text: prose, isQuestion: true });
    recordDraft(journal, turn.name, run.key, null, briefs);
  } else recordDraft(journal, turn.name, run.key, prose, briefs);
}

function updateSharedWaits(
  journal: Journal,
  settings: HostSettings,
  turn: StoredTurn,
  { sentAt, dispatch }: SentRun,
  result: RunResult,
): void {
  const { ending, resetAt, limitId, renewedLogin } = result;
  const { model, account } = dispatch;
  if (ending.outcome === 'completed') gotThrough(journal, settings, turn, sentAt, model);
  const kind = ending.providerWasUp ? undefined : sharedWaitBegunBy(ending.outcome);
  if (!kind) return;
  let bucket: Bucket | undefined;
  if (kind === 'quota' && model !== undefined) {
    const isDefault = modelOfTurn(settings, turn) === null;
    if (limitId === undefined) endSharedWait(journal, `quota/${model}`);
    else bucket = { id: limitId, model, isDefault };
  }
  const login = { login: renewedLogin ?? dispatch.login, renewed: renewedLogin !== undefined, account };
  beginSharedWait(journal, kind, { turn: turn.name, sentAt, ...login, resetAt, retryAt: ending.retryAt, bucket });
}

/** The commands and changed files of each of the turn's runs that is over, oldest first. */
export function workOfEndedRuns(journal: Journal, turn: string): Pick<RunResult, 'commands' | 'files'>[] {
  return journal.dataIn(turn, 'run', 'run_ended').map(({ data }) => data);
}
