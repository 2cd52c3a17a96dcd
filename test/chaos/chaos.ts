import { seeded } from '../support/seeded';
import { until } from '../support/until';
import { audit } from './audit';
import { kill } from './kills';
import { deal, type Fault, FAULT_KINDS, type FaultKind } from './kinds';
import { strike } from './machine-faults';
import { World } from './world';

const MOST_OPEN = 6;

export interface ChaosOptions {
  seed: number;
  /** These three are lower bounds: the run goes on until it has had as many of each. */
  requests: number;
  kills: number;
  /** Faults of the machine. A run with any must be in a namespace of its own. */
  faults?: number;
  kinds?: FaultKind[];
  minutes: number;
  onProgress?: (line: string) => void;
}

/** The seed fixes the jobs, faults, victims, points and pauses. Where a fault lands still depends on the machine's timing. */
export async function chaos(options: ChaosOptions) {
  const { seed, requests, kills, faults = 0, kinds = FAULT_KINDS, minutes, onProgress } = options;
  const dice = seeded(seed);
  const deadline = Date.now() + minutes * 60_000;
  const world = await World.start(dice, faults);
  const happened: Fault[] = [];
  const count = (isKill: boolean) => happened.filter(({ name }) => (name === 'kill') === isKill).length;
  const deck: FaultKind[] = [];

  try {
    while ((count(true) < kills || count(false) < faults || world.jobs.size < requests) && Date.now() < deadline) {
      // Each part is back before the next fault, so that every fault that is counted has a victim.
      const isReady = async () => (await world.tend()).length < MOST_OPEN && (await world.isWhole());
      // Turns that stay open end the run, and the audit counts them.
      if (!(await until(isReady).catch(report))) break;
      const killIsDue = faults === 0 || count(true) * faults < count(false) * kills;
      if (!killIsDue && deck.length === 0) deck.push(...deal(kinds, faults, dice));
      const fault = killIsDue ? await kill(world, dice) : await strike(world, deck.shift()!, dice);
      if (fault === null) continue;
      happened.push(fault);
      await world.recover(fault);
      const what = [fault.name, fault.killed.join('+'), fault.point].filter(Boolean).join(' ');
      const when = `${timeOf(fault.from)} to ${timeOf(fault.to)}`;
      onProgress?.(`${count(true)} kills, ${count(false)} faults, ${world.jobs.size} requests: ${what}, ${when}`);
    }
    await Promise.all(world.calls);
    await settle(world);
    return {
      requests: world.jobs.size,
      kills: happened.filter(({ name }) => name === 'kill'),
      faults: happened.filter(({ name }) => name !== 'kill'),
      ...(await audit(world, happened)),
    };
  } finally {
    if (process.env.CHAOS_KEEP) console.error(`Left running: ${world.host.dir}`);
    else await world.close();
  }
}

const timeOf = (ms: number) => new Date(ms).toISOString().slice(11, 23);
const report = (error: Error) => console.error(`The run ends early. ${error.message}`);

/** What has not ended in this time is counted as lost, and as stuck. */
async function settle(world: World) {
  await until(async () => {
    const turns = await world.host.turnkeep.list({ limit: 10_000 });
    const isAllThere = turns.filter(({ parent }) => !parent).length === world.jobs.size;
    return (await world.tend()).length === 0 && isAllThere;
  }).catch(() => undefined);
}
