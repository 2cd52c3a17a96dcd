/** What Codex and the blob store show at this moment, for a decision that needs it fresh. */
import type { Obstacle, Probes } from '../../../contract/facts';
import { agentNamed } from '../../journal/requests/admission';
import { imageRefusalOf } from '../../journal/queue/closing';
import { readSharedWait } from '../../journal/queue/shared-waits';
import { briefOf, handoffsOf } from '../../journal/runs/handoffs';
import { type Journal, stored } from '../../journal/store/journal';
import type { Original } from '../../journal/runs/original';
import { repliesOf } from '../../journal/replies/outbox';
import { liveRun, noteObstacle, sentRuns } from '../../journal/runs/runs';
import { orderedImageHash, requestOf } from '../../journal/requests/stored-request';
import { conversationOf, type StoredTurn } from '../../journal/store/turns';
import { answerOf, wholeAnswer } from '../result/answers';
import { CodexError } from '../server/connection';
import { codexDown, type Driver } from './driver';
import { readInventory } from '../result/inventory';
import { modelOf } from '../server/models';
import { orNull, readItems, readNativeTurn } from '../thread/native';
import { type Access, isSandboxed } from '../thread/permissions';
import { requireSandbox } from '../server/sandbox-probe';
import { setupOf } from '../thread/setup';
import { Obstructed, reopen } from '../thread/threads';
import { readUserConfig } from '../server/user-config';
import { isFolder } from '../../workspaces/paths';

/** Codex's own renewal of a token that is refused is no new login. */
export async function probeLogin(driver: Driver): Promise<Probes['login']> {
  const { login } = await driver.server.connectAfresh().catch(codexDown);
  return (
    (driver.mayBeRenewingLogin ? readSharedWait(driver.journal, driver.settings(), 'login')?.login : null) ?? login
  );
}

export async function probeObstacle(
  { journal, settings, home, server }: Driver,
  turn: StoredTurn,
): Promise<Probes['obstacle']> {
  try {
    const connection = await server.connect().catch(codexDown);
    const conversation = conversationOf(journal, turn);
    const agent = settings().agents.get(turn.agent);
    if (!agent || liveRun(journal, turn.name)) return null;
    const access = likelyAccess(journal, turn);
    if (stored<Obstacle>(turn.obstacle)?.reason === 'sandbox' && isSandboxed(agent, access)) {
      await requireSandbox(connection, { afresh: true });
      server.retryMount();
    }
    if (conversation.thread !== null && turn.placed)
      await reopen(connection, conversation.thread, await setupOf(connection, home, conversation, agent, access));
    return null;
  } catch (error) {
    if (error instanceof Obstructed) return noteObstacle(journal, turn.name, error);
    if (!(error instanceof CodexError)) throw error;
    return noteObstacle(journal, turn.name, { reason: 'codex_down', detail: error.message });
  }
}

/** That of the run which the obstacle kept back. An open call leads to an inspection. */
function likelyAccess(journal: Journal, turn: StoredTurn): Access {
  const ending = sentRuns(journal, turn.name).at(-1)?.ending;
  return ending && ending.openCalls !== 0 ? 'inspect' : turn.readOnly ? 'read-only' : 'agent';
}

export async function probeImages({ journal, settings, server }: Driver, turn: StoredTurn): Promise<Probes['images']> {
  const { connection } = await server.connectAfresh().catch(codexDown);
  const config = await readUserConfig(connection, isFolder(turn.workspace) ? turn.workspace : null).catch(codexDown);
  const agent = agentNamed(journal, settings(), turn.agent);
  const { name, takesImages } = await modelOf(connection, agent, config, { afresh: true }).catch(codexDown);
  // Hashing 200 MiB at every look of a week's hold would tell nothing that is needed before the model can take them.
  return {
    supported: takesImages,
    model: name ?? 'of Codex',
    storedAsFrozen: !takesImages || imagesAreAsFrozen(journal, turn),
  };
}

function imagesAreAsFrozen(journal: Journal, turn: StoredTurn): boolean {
  const request = requestOf(journal, turn.name);
  const refusal = imageRefusalOf(journal, turn.name);
  const asRefused = refusal?.count === request.images.length && refusal.orderedHash === orderedImageHash(request);
  return (turn.imagesRefusedAt === null || asRefused) && request.images.every((image) => journal.blobs.isWhole(image));
}

export async function probeInventory({ journal, server }: Driver, turn: StoredTurn): Promise<Probes['inventory']> {
  return readInventory(await server.connect().catch(codexDown), sentRuns(journal, turn.name));
}

/** The answers that asked for handoffs, as the thread has them, and how they compare with the journal. */
export async function readOriginalBack(
  { journal, server }: Driver,
  turn: StoredTurn,
): Promise<{ seen: Probes['original']; original: Original }> {
  const connection = await server.connect().catch(codexDown);
  const handoffs = handoffsOf(journal, turn.name);
  const seen = { onRecord: true, endedNormally: true, sameProse: true, sameBriefs: true };
  const original: Original = { answers: [], handoffs: [] };
  for (const { key, nativeId, dispatch } of sentRuns(journal, turn.name)) {
    const asked = handoffs.filter((handoff) => handoff.run === key);
    if (asked.length === 0) continue;
    const native = nativeId === null ? null : await orNull(readNativeTurn(connection, dispatch.thread, nativeId));
    const items = native && (await orNull(readItems(connection, dispatch.thread, native.id)));
    const hasInput = !dispatch.hasInput || items?.some((item) => item.clientId === `${turn.name}/${key}`);
    if (!native || !items || !hasInput) return { seen: { ...seen, onRecord: false }, original };

    const answer = answerOf(items) ?? '';
    const { prose, report } = wholeAnswer(items);
    const delivered = repliesOf(journal, turn.name).find((reply) => reply.run === key)?.text ?? '';
    seen.endedNormally &&= native.status === 'completed';
    seen.sameProse &&= prose === journal.blobs.text(delivered);
    original.answers.push({ run: key, nativeId: native.id, answer });
    for (const { index, to } of asked) {
      const brief = briefOf(journal, turn.name, index);
      const found = report?.handoffs.find((handoff) => handoff.to === to && handoff.brief === brief);
      seen.sameBriefs &&= found !== undefined;
      original.handoffs.push({ to, asText: found?.asText ?? '' });
    }
  }
  return { seen, original };
}
