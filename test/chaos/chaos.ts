import { existsSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { FAULT_POINTS, type FaultPoint } from '../../activities/fault-points';
import type { Part } from '../../testkit';
import { CHAT_TYPES } from '../chat/servers';
import { arm } from '../support/faults';
import { seeded } from '../support/seeded';
import { until } from '../support/until';
import { audit, type Kill } from './audit';
import { type Job, KINDS } from './jobs';
import { World } from './world';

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
};
const MOST_OPEN = 6;
const ARMED_MS = 5000;

export interface ChaosOptions {
  seed: number;
  /** Both are lower bounds: the run goes on until it has had as many of each. */
  requests: number;
  kills: number;
  minutes: number;
  onProgress?: (line: string) => void;
}

/** The seed fixes the jobs, victims, points and pauses. Where a kill lands still depends on the machine's timing. */
export async function chaos({ seed, requests, kills: wanted, minutes, onProgress }: ChaosOptions) {
  const { next, pick } = seeded(seed);
  const deadline = Date.now() + minutes * 60_000;
  const world = await World.start();
  const { host } = world;
  const kills: Kill[] = [];
  const asking: Promise<void>[] = [];

  const ask = (fixed: Partial<Job> = {}) => {
    const kind = fixed.kind ?? KINDS[world.jobs.size % KINDS.length];
    const chat = pick(CHAT_TYPES);
    const source = next() < 0.35 && kind !== 'image' ? chat : 'sdk';
    const job: Job = { name: `job${world.jobs.size + 1}x`, kind, source, ...fixed };
    asking.push(world.ask(job, Math.floor(next() * 6)));
  };

  /** Resolves with whether the host got there in time. */
  const killAt = async (point: FaultPoint, parts: Part[], chat: Job['source']) => {
    const file = await arm(host, point, ...parts);
    if (file === null) return false;
    ask(point.startsWith('part-') ? { kind: 'answer', source: chat } : LEADS_TO[point]);
    for (const end = Date.now() + ARMED_MS; Date.now() < end && existsSync(file); await sleep(20)) {
      if (point !== 'images-rejoined') continue;
      // The host may be killed in this call, which then waits for the next one.
      asking.push(world.tend().then(() => undefined));
      await sleep(200);
    }
    try {
      rmSync(file);
      return false;
    } catch {
      return true;
    }
  };

  try {
    while ((kills.length < wanted || world.jobs.size < requests) && Date.now() < deadline) {
      const [parts, point, chat, pauseMs] = [
        pick(VICTIMS),
        next() < 0.5 ? pick(FAULT_POINTS) : null,
        pick(CHAT_TYPES),
        next() * 1200,
      ];
      await until(async () => (await world.tend()).length < MOST_OPEN);
      // Each part is back before the next kill, so that every kill that is counted has a victim.
      await until(async () => {
        const { codex, temporal } = await host.turnkeep.status();
        return codex.version && temporal.pid;
      });
      const from = Date.now();
      if (point === null) {
        ask();
        await sleep(pauseMs);
        await host.kill(...parts);
      } else if (!(await killAt(point, parts, chat))) continue;
      kills.push({ parts, point, from, to: Date.now() });
      if (parts.includes('host')) await host.exited().then(() => host.up());
      await Promise.all(asking.splice(0));
      onProgress?.(`${kills.length} kills, ${world.jobs.size} requests: ${parts.join('+')} ${point ?? 'at random'}`);
    }
    await Promise.all(asking);
    await settle(world);
    return { seed, requests: world.jobs.size, kills, ...(await audit(world, kills)) };
  } finally {
    if (process.env.CHAOS_KEEP) console.error(`Left running: ${host.dir}`);
    else await world.close();
  }
}

/** What has not ended in this time is counted as lost. */
async function settle(world: World) {
  await until(async () => {
    const turns = await world.host.turnkeep.list({ limit: 10_000 });
    return turns.filter(({ parent }) => !parent).length === world.jobs.size && (await world.tend()).length === 0;
  }).catch(() => undefined);
}
