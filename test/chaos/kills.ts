/** SIGKILL, at a named fault point or at a random moment. */
import { existsSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { FAULT_POINTS, type FaultPoint } from '../../activities/fault-points';
import type { Part } from '../../testkit';
import { CHAT_TYPES } from '../chat/servers';
import { arm } from '../support/faults';
import type { Job } from './jobs';
import type { Dice, Fault } from './kinds';
import type { World } from './world';

const VICTIMS: Part[][] = [
  ['host'],
  ['host'],
  ['host'],
  ['codex'],
  ['codex'],
  ['codex'],
  ['temporal'],
  ['codex', 'host'],
  ['temporal', 'host'],
  ['codex', 'temporal', 'host'],
];

/** The job that takes a turn past a point that not every turn passes. */
const LEADS_TO: Partial<Record<FaultPoint, Partial<Job>>> = {
  'images-rejoined': { kind: 'image', source: 'sdk' },
  'original-kept': { kind: 'repair' },
  'handed-off': { kind: 'handoff' },
  'command-marked': { kind: 'checked' },
  'command-started': { kind: 'checked' },
  'command-over': { kind: 'checked' },
  published: { kind: 'checked' },
  'snapshot-taken': { kind: 'checked' },
  'file-marked': { kind: 'files' },
  'file-taken': { kind: 'files' },
  'press-stored': { kind: 'approval' },
  'press-taken': { kind: 'question' },
};
/** A merge is no step of a turn. `test/host/jobs/review.test.ts` kills the host there. */
const POINTS = FAULT_POINTS.filter((point) => point !== 'merge-landed');
const ARMED_MS = 5000;
/** A chat takes about a message a second, and a file or a press comes after several. */
const ARMED_IN_CHAT_MS = 10_000;

/** Null if the host did not get to the point in time. */
export async function kill(world: World, { next, pick }: Dice): Promise<Fault | null> {
  const [killed, point, chat, pauseMs] = [
    pick(VICTIMS),
    next() < 0.5 ? pick(POINTS) : null,
    pick(CHAT_TYPES),
    next() * 1200,
  ];
  const from = Date.now();
  if (point === null) {
    world.ask();
    await sleep(pauseMs);
    await world.host.kill(...killed);
  } else if (!(await killAt(world, point, killed, chat))) return null;
  const to = Date.now();
  if (killed.includes('host')) await world.host.exited();
  return { name: 'kill', killed, losesLines: false, point, from, to };
}

async function killAt(world: World, point: FaultPoint, parts: Part[], chat: Job['source']) {
  const file = await arm(world.host, point, ...parts);
  if (file === null) return false;
  world.ask(point.startsWith('part-') ? { kind: 'answer', source: chat } : LEADS_TO[point]);
  const armedMs = /^(file|press)-/.test(point) ? ARMED_IN_CHAT_MS : ARMED_MS;
  for (const end = Date.now() + armedMs; Date.now() < end && existsSync(file); await sleep(20)) {
    if (point !== 'images-rejoined' && !point.startsWith('press-')) continue;
    // The host may be killed in this call, which then waits for the next one.
    world.calls.push(world.tend());
    await sleep(200);
  }
  try {
    rmSync(file);
    return false;
  } catch {
    return true;
  }
}
