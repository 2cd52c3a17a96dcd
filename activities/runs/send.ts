/** Sending a run: prepare it, reserve it, mark it `sending`, and only then start it. */
import type { RunPlan } from '../../contract/steps';
import { faultPoint } from '../fault-points';
import type { HostSettings } from '../journal/host-settings';
import { beginSharedWait } from '../journal/queue/shared-waits';
import { requireSettingsOf } from '../journal/requests/admission';
import { addNote } from '../journal/runs/notes';
import { markSending, reserveRun, runsOnThread, type SentRun, sentRuns } from '../journal/runs/runs';
import type { Journal } from '../journal/store/journal';
import { type StoredConversation, updateConversation } from '../journal/store/turns';
import type { HeadStart } from '../snapshots/head-start';
import { takeBaseline } from '../snapshots/steps';
import type { SnapshotStore } from '../snapshots/store';
import { contextOf, requireValues, runContextOf } from './context';
import { messageFor } from './message';
import { Obstructed, Refused } from './obstructed';
import type { RunHandle, Runner } from './runner';
import type { Watch } from './watch';

interface Dependencies {
  journal: Journal;
  settings: () => HostSettings;
  runner: Runner;
  snapshots: SnapshotStore;
  headStart: HeadStart;
  startWatch: (handle: RunHandle, run: SentRun) => Watch;
}

export async function send(
  { journal, settings, runner, snapshots, headStart, startWatch }: Dependencies,
  name: string,
  plan: RunPlan,
): Promise<void> {
  runner.probeDisks();
  const login = await runner.loginForNewRun();
  if (await runner.lacksLogin()) {
    beginSharedWait(journal, 'login', { turn: name, sentAt: Date.now(), login, resetAt: null });
    return;
  }

  const { turn, conversation } = contextOf(journal, settings(), name);
  requireValues(journal, turn);
  const takingBaseline = takeBaseline({ journal, snapshots }, turn, plan.kind, headStart.readingFor(turn));
  const prepared = await runner.prepare({
    turn,
    conversation,
    agent: requireSettingsOf(journal, settings(), turn),
    plan,
    message: messageFor(journal, turn, plan, settings().requestFiles),
    // A stop spares what earlier turns left running.
    listsRunningCalls: turn.startedAt === null && conversation.usedTools === 1,
  });
  if (prepared.endedScripts) updateConversation(journal, conversation.name, { scriptsLeftIn: null });
  const recordBaseline = await takingBaseline;

  const lostTurns = lostTurnsWarning(journal, conversation, name, plan);
  const key = reserveRun(journal, name, plan);
  faultPoint('reserved');
  const dispatch = prepared.dispatch(login);
  const run = journal.write(() => {
    if (prepared.changes) updateConversation(journal, conversation.name, prepared.changes);
    if (lostTurns) addNote(journal, name, { kind: 'warning', text: lostTurns });
    recordBaseline();
    return markSending(journal, settings(), name, plan, dispatch, prepared.runningCalls);
  });
  faultPoint('marked-sending');

  const watch = startWatch(prepared.handleFor(runContextOf(journal, settings(), run)), run);
  try {
    const starting = prepared.start(`${name}/${key}`);
    faultPoint('sent');
    watch.track(await starting, true);
    faultPoint('started');
  } catch (error) {
    if (!(error instanceof Obstructed)) {
      watch.close();
      throw error;
    }
    // Not even a refusal proves that nothing ran: the thread has to show it.
    await watch.locate(error instanceof Refused ? error.sentence : undefined);
    // The turn then waits before it tries again, and shows why.
    if (sentRuns(journal, name).at(-1)?.ending?.outcome === 'not_found') throw error;
  }
}

function lostTurnsWarning(
  journal: Journal,
  conversation: StoredConversation,
  turn: string,
  plan: RunPlan,
): string | null {
  if (plan.newThread && runsOnThread(journal, conversation, 2).some((run) => run.turn !== turn)) {
    return "This is a new thread, so the model does not know the conversation's earlier turns.";
  }
  const turns = plan.gaps?.turns ?? [];
  if (turns.length === 0) return null;
  return `Earlier turns have vanished from Codex's thread, in whole or in part, so the model no longer knows them: ${turns.join(', ')}.`;
}
