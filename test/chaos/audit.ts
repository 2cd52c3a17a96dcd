/** Counts broken promises from outside the product: in what the model was sent, in the workspaces and in the chats. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { TurnView } from '../../contract/turn';
import { until } from '../support/until';
import { copiesOfFile, doubledStatuses, isAboutATurn, pressesOf } from './chat-audit';
import { type Job, jobNameIn, NO_REQUEST, NOTE, optionsOf, repliesOf } from './jobs';
import type { Fault } from './kinds';
import { effectsIn, sentTwice } from './thread-audit';
import type { Hold, World } from './world';

/** The faults between two times. An end of null is now. */
type During = (from: string, to: string | null) => Fault[];

const killsCodex = ({ killed }: Fault) => killed.includes('codex');
const fills = ({ name }: Fault) => name.startsWith('fill');
const losesLines = (fault: Fault) => fault.losesLines;

export async function audit(world: World, faults: Fault[]) {
  const views = await world.host.turnkeep.list({ limit: 10_000 });
  const viewOf = (job: Job) =>
    views.find(
      ({ turn, parent }) =>
        !parent && (job.post ? turn.startsWith(job.source) && turn.endsWith(`/${job.post}`) : turn === job.turn),
    );
  const during: During = (from, to) =>
    faults.filter((fault) => fault.to >= Date.parse(from) && fault.from <= (to ? Date.parse(to) : Infinity));
  const effects = effectsIn(world, faults, views, viewOf);
  const stuck = new Map(world.stuck);
  for (const view of views.filter(({ endedAt }) => endedAt === null))
    stuck.set(view.turn, `never ended once the faults were over: ${JSON.stringify(view)}`);

  const broken = {
    lostRequests: [],
    sentTwice: sentTwice(world, faults).map((text) => {
      const job = world.jobs.get(jobNameIn(text));
      return `${text}: ${JSON.stringify(job && viewOf(job))}`;
    }),
    repeatedEffects: effects.repeated,
    stuckInSilence: [...stuck.values()],
    undueHolds: [],
    wrongJobs: [],
    lostReplies: [],
    duplicateReplies: doubledStatuses(world),
    wrongPresses: [],
  } as Record<string, string[]>;
  const tolerated = {
    repeatsAfterAWarning: effects.warned,
    handoffsBlockedByAKilledRepair: 0,
    handoffsBlockedByNewerInput: 0,
    unknownOnTelegram: 0,
  };

  const inChats = { files: 0, presses: 0 };

  for (const job of world.jobs.values()) {
    const view = viewOf(job);
    const describe = (what: string) =>
      `${job.name} (${job.kind}, ${job.source}) ${what}: ${JSON.stringify(view ?? null).replace(/(word ){9}[^"]*(.{30}")/, '…$2')}`;
    if (view?.state !== 'completed' || String(view.replies) !== String(repliesOf(job))) {
      const wasAbsent = view?.replies.includes(NO_REQUEST);
      broken.lostRequests.push(describe(wasAbsent ? 'was not in its thread' : 'did not end with its answer'));
      continue;
    }
    if (job.kind === 'checked') {
      const isTrue = view.check?.state === 'passed' && existsSync(join(view.workspace, `${job.name}.txt`));
      // A snapshot that a full disk spoils says so, and has no size.
      const isListed =
        String(view.changedFiles) === `${job.name}.txt` ||
        (view.changes === null && during(view.createdAt, view.endedAt).some(fills));
      if (!isTrue || !isListed) broken.wrongJobs.push(describe('has a false pass, or the wrong changes'));
    }
    const owed = repliesOf(job).map((text) => ({ text, view }));
    if (job.kind === 'handoff' || job.kind === 'repair') {
      const recipients = views.filter(({ parent }) => parent === view.turn);
      const repair = view.runs.findLast(({ kind }) => kind === 'repair');
      const wasKilled = repair !== undefined && wasCutShort(repair, view, during);
      if (recipients.length === 1 && String(recipients[0].replies) === `review ${job.name}`)
        owed.push({ text: `review ${job.name}`, view: recipients[0] });
      else if (recipients.length === 0 && wasKilled && view.handoffs[0].state === 'blocked')
        tolerated.handoffsBlockedByAKilledRepair++;
      else if (recipients.length === 0 && job.kind === 'repair' && wasOvertaken(view, views))
        tolerated.handoffsBlockedByNewerInput++;
      else broken.lostRequests.push(describe(`was handed on as ${JSON.stringify(recipients)}`));
    }
    if (job.source === 'sdk') continue;
    if (job.kind === 'question' || job.kind === 'approval') {
      // No turn waits for a press's confirmation, which may still be on its way.
      await until(() => pressesOf(world, job, view).wrong.length === 0, 20_000).catch(() => undefined);
      const { taken, wrong } = pressesOf(world, job, view);
      inChats.presses += taken;
      broken.wrongPresses.push(...wrong.map(describe));
    }
    const said = world.chats[job.source].replies(job.post).filter((reply) => !isAboutATurn(reply));
    const counted = owed.map(({ text: whole, view: owner }) => {
      const [text] = whole.split('\n');
      return { text, owner, copies: said.filter((reply) => reply.text.includes(text)).length };
    });
    if (job.kind === 'files') {
      const copies = copiesOfFile(world, job);
      inChats.files += copies;
      counted.push({ text: 'its file', owner: view, copies });
    }
    for (const { text, owner, copies } of counted) {
      const unknown = job.source === 'telegram' && owner.deliveries.some(({ state }) => state === 'unknown');
      if (unknown) tolerated.unknownOnTelegram++;
      if (copies > 1) broken.duplicateReplies.push(describe(`got "${text}" ${copies} times`));
      if (copies === 0 && !unknown) broken.lostReplies.push(describe(`never got "${text}"`));
    }
  }

  const asked = new Set([...world.jobs.values()].map(viewOf));
  for (const view of views.filter((each) => !each.parent && !asked.has(each)))
    broken.sentTwice.push(`A turn that nobody asked for: ${JSON.stringify(view)}`);

  const holds: Record<string, number> = {};
  for (const hold of world.holds.values()) {
    holds[hold.view.reason!] = (holds[hold.view.reason!] ?? 0) + 1;
    if (!isDue(world, hold, views, during)) broken.undueHolds.push(JSON.stringify(hold.view));
  }
  const runs: Record<string, number> = {};
  for (const { kind } of views.flatMap((view) => view.runs)) runs[kind] = (runs[kind] ?? 0) + 1;
  const { refusals, hostDeaths } = world;
  const journals = await journalsOf(world, Object.values(broken).flat());
  return {
    turns: views.length,
    effects: effects.count,
    inChats,
    runs,
    holds,
    broken,
    tolerated,
    refusals,
    hostDeaths,
    journals,
  };
}

/** The records of each turn that a finding names, since the home does not outlast the run. */
async function journalsOf({ host }: World, findings: string[]) {
  const turns = new Set(findings.flatMap((finding) => /"turn":"([^"]+)"/.exec(finding)?.[1] ?? []));
  return (await Promise.all([...turns].map((turn) => host.turnkeep.turn(turn).journal()))).flat();
}

/** A run whose lines were lost may also end as one that cannot be found, or whose tool calls cannot be counted. */
function wasCutShort({ outcome, startedAt, endedAt }: TurnView['runs'][number], view: TurnView, during: During) {
  const faults = during(startedAt, endedAt);
  if (outcome === 'crashed' || outcome === 'stalled') return faults.some(killsCodex);
  const isUnread = view.handoffs[0].reason?.includes('its log cannot be read');
  return (outcome === 'not_found' || outcome === 'thread_lost' || isUnread) && faults.some(losesLines);
}

function isDue(world: World, { view, at, requestsBefore }: Hold, views: TurnView[], during: During) {
  const crashed = view.runs.filter(({ kind }) => kind !== 'inspect').at(-1);
  const since = (from: string) => during(from, new Date(at).toISOString());
  const inTheTurn = since(view.startedAt ?? view.createdAt);
  switch (view.reason) {
    case 'images_unsupported':
      return view.agent === 'painter' && view.runs.length === 0;
    case 'question':
    case 'approval':
      return world.jobs.get(view.title)?.kind === view.reason;
    case 'unknown_effect':
      if (inTheTurn.some(losesLines)) return true;
      return during(crashed!.startedAt, crashed!.endedAt).some(killsCodex) && sawOpenCall(world, view, requestsBefore);
    case 'unsettled_effect':
      return inTheTurn.some((fault) => killsCodex(fault) || losesLines(fault));
    case 'retries_exhausted':
      return inTheTurn.filter(killsCodex).length > 3;
    case 'check_failing':
      return inTheTurn.filter((fault) => killsCodex(fault) || fills(fault)).length >= 2;
    case 'setup_failed':
      return since(view.createdAt).some(fills);
    case 'thread_lost':
      return views.some((each) => each.conversation === view.conversation && since(each.createdAt).some(losesLines));
    case 'host_error':
      return since(view.createdAt).some(({ name }) => /^(fill|long-freeze)/.test(name));
    default:
      return false;
  }
}

/** Codex shows the model a call that never ended as aborted. If the inspection was killed too, the model saw nothing. */
function sawOpenCall({ host }: World, view: TurnView, requestsBefore: number) {
  if (view.runs.at(-1)!.outcome !== 'completed') return true;
  const asks = [view.title, optionsOf({ name: view.title })[0]];
  const inspection = host.model.requests
    .slice(0, requestsBefore)
    .findLast(
      ({ texts, lastText }) =>
        lastText.includes('This run is read-only') && asks.includes(texts.findLast((text) => !text.startsWith(NOTE))!),
    );
  return /aborted|running/i.test(inspection?.toolOutputs.at(-1) ?? '');
}

/** A request that comes between an answer and its repair blocks the handoff, by rule. */
function wasOvertaken({ conversation, runs, handoffs, endedAt }: TurnView, views: TurnView[]) {
  const answeredAt = runs.findLast(({ kind }) => kind !== 'repair')!.endedAt!;
  const cameBetween = (other: TurnView) =>
    other.conversation === conversation && other.createdAt >= answeredAt && other.createdAt <= endedAt!;
  return handoffs[0].state === 'blocked' && handoffs[0].reason!.includes('newer input') && views.some(cameBetween);
}
