/** What the runner and the blob store show at this moment, for a decision that needs it fresh. */
import type { Obstacle, Probes } from '../../contract/facts';
import { parseJson } from '../../contract/json';
import { LOGIN_IN_RENEWAL } from '../../contract/policy';
import { briefAsText } from '../answer/report';
import { draftsOf } from '../journal/jobs/drafts';
import { imageRefusalOf } from '../journal/queue/closing';
import { readSharedWait } from '../journal/queue/shared-waits';
import { repliesOf } from '../journal/replies/outbox';
import { requireSettingsOf } from '../journal/requests/admission';
import { orderedImageHash, requestOf } from '../journal/requests/stored-request';
import { briefOf, handoffsOf } from '../journal/runs/handoffs';
import type { Original } from '../journal/runs/original';
import { liveRun, noteObstacle, sentRuns } from '../journal/runs/runs';
import { type Journal, stored } from '../journal/store/journal';
import type { StoredTurn } from '../journal/store/turns';
import { awaitsWorktree } from '../workspaces/presence';
import { wholeAnswer } from './answer';
import { contextOf } from './context';
import type { Driver } from './driver';
import { mayLackLines } from './gaps';
import { type Access, accessOf } from './kinds';
import { asObstacle } from './obstructed';

/** Codex's own renewal of a token that is refused is no new login. */
export async function probeLogin(driver: Driver): Promise<Probes['login']> {
  const login = await driver.runner.loginForNewRun();
  const isRefused = readSharedWait(driver.journal, driver.settings(), 'login') !== null;
  return isRefused && driver.mayBeRenewingLogin ? LOGIN_IN_RENEWAL : login;
}

export async function probeObstacle(driver: Driver, turn: StoredTurn): Promise<Probes['obstacle']> {
  const { journal, settings, runner } = driver;
  try {
    runner.probeDisks();
    await runner.connect();
    const { conversation, agent } = contextOf(journal, settings(), turn.name);
    if (!agent || liveRun(journal, turn.name)) return null;
    const access = likelyAccess(journal, turn);
    if (stored<Obstacle>(turn.obstacle)?.reason === 'sandbox') await runner.probeSandbox(agent, access);
    // A worktree that is away comes back first, and the thread is opened in it.
    const { thread } = conversation;
    if (thread !== null && turn.placed && !awaitsWorktree(journal, conversation))
      await driver.probeThread(thread, conversation, agent, access);
    return null;
  } catch (error) {
    return noteObstacle(journal, turn.name, asObstacle(error));
  }
}

/** The access of the run that the obstacle kept back. An open call leads to an inspection. */
function likelyAccess(journal: Journal, turn: StoredTurn): Access {
  const ending = sentRuns(journal, turn.name).at(-1)?.ending;
  return accessOf(ending && ending.openCalls !== 0 ? 'inspect' : 'continue', turn);
}

export async function probeImages({ journal, settings, runner }: Driver, turn: StoredTurn): Promise<Probes['images']> {
  const { name, takesImages } = await runner.probeModel(requireSettingsOf(journal, settings(), turn), turn.workspace);
  // The images are hashed only once the model can take them: they may be 200 MiB, and the hold may last a week.
  return { supported: takesImages, model: name, storedAsFrozen: !takesImages || imagesAreAsFrozen(journal, turn) };
}

function imagesAreAsFrozen(journal: Journal, turn: StoredTurn): boolean {
  const request = requestOf(journal, turn.name);
  const refusal = imageRefusalOf(journal, turn.name);
  const asRefused = refusal?.count === request.images.length && refusal.orderedHash === orderedImageHash(request);
  return (turn.imagesRefusedAt === null || asRefused) && request.images.every((image) => journal.blobs.isWhole(image));
}

/**
 * The answers that asked for handoffs, as the thread has them, and how they compare with the journal. A thread that may
 * have lost lines proves nothing, so there the journal's word stands.
 */
export async function readOriginalBack(
  { journal, runner }: Driver,
  turn: StoredTurn,
): Promise<{ seen: Probes['original']; original: Original }> {
  await runner.connect();
  const handoffs = handoffsOf(journal, turn.name);
  const seen = { onRecord: true, endedNormally: true, sameProse: true, sameBriefs: true };
  const original: Original = { answers: [], handoffs: [] };
  for (const run of sentRuns(journal, turn.name)) {
    const { key, dispatch } = run;
    const asked = handoffs.filter((handoff) => handoff.run === key);
    if (asked.length === 0) continue;
    const answers = [...repliesOf(journal, turn.name), ...draftsOf(journal, turn.name)];
    const delivered = journal.blobs.text(answers.find((answer) => answer.run === key)?.text ?? '');
    if (run.nativeId !== null && mayLackLines(runner, run)) {
      original.answers.push({ run: key, nativeId: run.nativeId, answer: delivered });
      for (const { index, to } of asked)
        original.handoffs.push({ to, asText: briefAsText(parseJson(briefOf(journal, turn.name, index))) });
      continue;
    }
    const past = await runner.readAnswer(run);
    if (!past || (dispatch.hasInput && !past.clientIds.includes(`${turn.name}/${key}`)))
      return { seen: { ...seen, onRecord: false }, original };

    const { prose, report } = wholeAnswer(past.speech);
    seen.endedNormally &&= past.completed;
    seen.sameProse &&= prose === delivered;
    original.answers.push({ run: key, nativeId: past.nativeId, answer: past.speech.answer ?? '' });
    for (const { index, to } of asked) {
      const brief = briefOf(journal, turn.name, index);
      const found = report?.handoffs.find((handoff) => handoff.to === to && handoff.brief === brief);
      seen.sameBriefs &&= found !== undefined;
      original.handoffs.push({ to, asText: found?.asText ?? '' });
    }
  }
  return { seen, original };
}
