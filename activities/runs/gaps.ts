/** Codex never syncs a thread's log, and runs on when the disk takes no more of it. This finds what a thread has lost. */
import { existsSync } from 'node:fs';
import { KINDS } from '../../contract/policy';
import type { Gaps } from '../../contract/facts';
import { isAttachmentNote } from '../answer/guidance';
import { requireSettingsOf } from '../journal/requests/admission';
import { takenSteers } from '../journal/requests/steers';
import { requestOf } from '../journal/requests/stored-request';
import { resumesOf } from '../journal/runs/resumes';
import { runsOnThread, type SentRun } from '../journal/runs/runs';
import { conversationOf, type StoredTurn } from '../journal/store/turns';
import type { Driver } from './driver';
import { accessOf } from './kinds';
import { openTask } from './message';
import type { Kept } from './run-report';

const TURNS_SEARCHED = 50;

export function isThreadInDoubt({ journal, runner }: Driver, turn: StoredTurn): boolean {
  if (!turn.permit || !turn.placed) return false;
  // This turn's runs, and those of the turn before it.
  const runs = runsOnThread(journal, conversationOf(journal, turn), turn.startedAt === null ? 1 : 2, turn.seq);
  return runs.some((run) => mayLackLines(runner, run));
}

export function mayLackLines(runner: Driver['runner'], run: SentRun): boolean {
  return run.ending !== null && (run.ending.mayLackLines === true || runner.mayHaveLostSince(run));
}

export async function probeGaps(driver: Driver, turn: StoredTurn): Promise<Gaps> {
  const { journal, settings, runner } = driver;
  // A thread that is closed on a full disk loses the lines that Codex is still trying to write.
  runner.probeDisks();
  const gaps = await findGaps(driver, turn);
  const conversation = conversationOf(journal, turn);
  const isWhole =
    !gaps.request &&
    !gaps.task &&
    gaps.workOfRun === null &&
    [...gaps.steers, ...gaps.resumes, ...gaps.turns].length === 0;
  // An archived thread's log is back in its place once the thread is opened.
  const isAway = conversation.rollout !== null && !existsSync(conversation.rollout);
  const { thread } = conversation;
  if ((isWhole && !isAway) || thread === null) return gaps;
  // A loaded thread remembers what its log lacks, and would then have it twice.
  const agent = requireSettingsOf(journal, settings(), turn);
  await driver.probeThread(thread, conversation, agent, accessOf('inspect', turn), { reloads: true });
  return findGaps(driver, turn);
}

async function findGaps({ journal, runner }: Driver, turn: StoredTurn): Promise<Gaps> {
  const runs = runsOnThread(journal, conversationOf(journal, turn), TURNS_SEARCHED);
  const keptOf = (run: SentRun): Promise<Kept | null> => runner.readKept(run, runs.slice(runs.indexOf(run) + 1));
  const own = runs.filter((run) => run.turn === turn.name);
  const kept = await Promise.all(own.map(keptOf));
  // What cannot be read is taken to be there, so that nothing is given twice.
  const lacks = (text: string): boolean => own.length > 0 && kept.every((each) => each?.texts.includes(text) === false);
  const text = journal.blobs.text(requestOf(journal, turn.name).text);
  const given = resumesOf(journal, turn.name).filter(({ seq }) => seq < (own.at(-1)?.seq ?? 0));
  const task = openTask(journal, turn.name);
  // Each round of fixes may have the same note.
  const lacksTask = (seq: number, note: string): boolean =>
    own.every((run, index) => run.seq < seq || kept[index]?.texts.includes(note) === false);
  return {
    request:
      text === ''
        ? own.length > 0 && kept.every((each) => each?.hasImage === false && !each.texts.some(isAttachmentNote))
        : lacks(text),
    task: task !== null && lacksTask(task.seq, task.note),
    steers: takenSteers(journal, turn.name).flatMap((steer) => (lacks(steer.text) ? steer.id : [])),
    resumes: given.flatMap((resume) =>
      resume.text !== null && lacks(journal.blobs.text(resume.text)) ? resume.seq : [],
    ),
    workOfRun: own.findLast((run, index) => KINDS[run.kind].works && lostWork(run, kept[index] ?? null))?.seq ?? null,
    turns: await vanishedTurns(
      runs.filter((run) => run.turn !== turn.name),
      keptOf,
    ),
  };
}

function lostWork({ ending }: SentRun, kept: Kept | null): boolean {
  return kept !== null && kept.endedCalls < (ending?.endedCalls ?? Number(ending?.progress ?? 0));
}

/** A log loses its end, so the search goes back only as far as a turn that is whole. */
async function vanishedTurns(runs: SentRun[], keptOf: (run: SentRun) => Promise<Kept | null>): Promise<string[]> {
  const vanished = new Set<string>();
  for (const run of runs.filter(({ ending }) => ending?.trace !== false).reverse()) {
    const kept = await keptOf(run);
    const lacksInput = run.dispatch.hasInput && kept?.texts.length === 0 && !kept.hasImage;
    const lacksAnswer = run.ending?.outcome === 'completed' && kept?.hasEnd === false;
    if (!lacksInput && !lacksAnswer && !lostWork(run, kept)) break;
    vanished.add(run.turn);
  }
  return [...vanished].reverse();
}
