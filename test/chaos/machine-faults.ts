/** Frozen processes, full disks and power cuts. Each strikes while there is work, and is over when it resolves. */
import { setTimeout as sleep } from 'node:timers/promises';
import { endProcess, isAlive, type ProcessMark } from '../../activities/os/processes';
import type { Part } from '../../testkit';
import { cutPower } from '../support/power-cut';
import { seeded } from '../support/seeded';
import type { Disks } from '../support/small-disk';
import { until } from '../support/until';
import type { Dice, Fault, FaultKind } from './kinds';
import { cutTails } from './rollout-tails';
import { type Cause, watchForSilence } from './silence';
import { STALL_MS, type World } from './world';

/** The longest that anything waits for a host is a minute. The other two are frozen until the host replaces them. */
const LONG_FREEZE_MS = { host: 65_000, codex: 7 * STALL_MS, temporal: 50_000 };

const CAUSES = {
  disk: { reason: 'disk', withinMs: 15_000 },
  temporal: { reason: 'temporal', withinMs: 25_000 },
  // No wait names it: the host gives a silent run, the call that follows and a new connection a stall each, then acts.
  codex: { reason: null, withinMs: 6 * STALL_MS },
} satisfies Record<string, Cause>;

const KILLED_ON_A_FULL_DISK: Part[][] = [['codex'], ['codex'], ['codex', 'host'], ['codex', 'temporal', 'host']];
/** How much is free on a disk that is not full. To free no more than this makes the next filling quick. */
const ROOM_MIB = 192;

export async function strike(world: World, kind: FaultKind, runDice: Dice): Promise<Fault> {
  // How often these dice are thrown depends on timing, which must not change the rest of the run.
  const dice = seeded(Math.floor(runDice.next() * 2 ** 31));
  const marks = await world.marks();
  world.ask();
  await intoTheWork(world, dice);
  const from = Date.now();
  const killed = await inflict(world, kind, marks, dice);
  const losesLines = kind.family === 'power-cut' || ('disk' in kind && kind.disk === 'codex');
  return { name: kind.name, killed, losesLines, point: null, from, to: Date.now() };
}

/** Resolves with what was killed. */
async function inflict(world: World, kind: FaultKind, marks: Record<Part, ProcessMark>, dice: Dice): Promise<Part[]> {
  switch (kind.family) {
    case 'freeze':
      await whileFrozen(marks[kind.part], () => sleep(100 + dice.next() ** 3 * 2500));
      return [];
    case 'long-freeze':
      return freezeForLong(world, kind.part, marks[kind.part], kind.name);
    case 'fill':
      await whileFull(world, kind.disk, dice.pick([0, 0, 0, 16]), async () => {
        await sleep(300 + dice.next() * 700);
        await watchForSilence(world, kind.name, CAUSES.disk, (isSilent) => isSilent, 2 * CAUSES.disk.withinMs);
      });
      return [];
    case 'fill-and-kill': {
      const victims = dice.pick(KILLED_ON_A_FULL_DISK);
      await whileFull(world, kind.disk, 0, async () => {
        await intoTheWork(world, dice, 1000);
        await Promise.all(victims.map((part) => endProcess(marks[part], { graceMs: 0 })));
      });
      return victims;
    }
    case 'power-cut':
      await cutPower(world.host);
      cutTails(world.host.codexHome, world.bootedAt, dice);
      world.bootedAt = Date.now();
      return ['host', 'codex', 'temporal'];
  }
}

/** A moment before the model's next request, or soon after it. Counting requests keeps a slow machine from missing the run. */
async function intoTheWork({ host: { model } }: World, { next }: Dice, boundMs = 2000) {
  const before = model.requests.length;
  if (next() < 0.8) await until(() => model.requests.length > before, boundMs).catch(() => undefined);
  await sleep(next() * 500);
}

async function whileFrozen(mark: ProcessMark, wait: () => Promise<unknown>) {
  const signal = (name: NodeJS.Signals) => isAlive(mark) && process.kill(mark.pid, name);
  signal('SIGSTOP');
  await wait().finally(() => signal('SIGCONT'));
}

async function freezeForLong(world: World, part: Part, mark: ProcessMark, name: string) {
  await whileFrozen(mark, async () => {
    world.ask({ kind: 'commands', source: 'sdk' });
    // A frozen host can name nothing.
    if (part === 'host') await sleep(LONG_FREEZE_MS.host);
    else await watchForSilence(world, name, CAUSES[part], () => isAlive(mark), LONG_FREEZE_MS[part]);
  });
  return isAlive(mark) ? [] : [part];
}

async function whileFull(world: World, disk: keyof Disks, leaveMiB: number, wait: () => Promise<unknown>) {
  world.disks![disk].fill(leaveMiB);
  world.ask({ kind: 'commands' });
  await wait().finally(() => world.disks![disk].fill(ROOM_MIB));
}
