/** Turnkeep beside what a user would otherwise pick. */
import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { packageFile } from '../../contract/home';
import { run, say } from '../../testkit';
import { latch, until } from '../support/until';
import { type Arm, ARMS, checkoutAt, plainCodexHome, startPlainHost } from './arms';
import { median, pssMiB, type Row, timeMs } from './meters';

/** Lets one arm's trailing work end before the next is timed. */
const SETTLE_MS = 100;

export async function interleaved(
  acts: (() => Promise<unknown>)[],
  { warmUp, rounds }: { warmUp: number; rounds: number },
) {
  const times = acts.map((): number[] => []);
  for (let round = -warmUp; round < rounds; round++) {
    for (const [index, act] of acts.entries()) {
      const ms = await timeMs(act);
      if (round >= 0) times[index].push(ms);
      await sleep(SETTLE_MS);
    }
  }
  return times.map(median);
}

async function withArms<T>(use: (arms: Arm[]) => Promise<T>) {
  const arms: Arm[] = [];
  try {
    for (const start of ARMS) arms.push(await start());
    return await use(arms);
  } finally {
    for (const arm of arms) await arm.close();
  }
}

function compared(
  measure: string,
  [ours, sdk, bare]: number[],
  unit: string,
  bound: 'at most' | 'at least',
  ratio: number,
): Row {
  const show = (value: number) => `${value.toFixed(value < 30 ? 1 : 0)}${unit}`;
  return {
    measure,
    result: `**${(ours / sdk).toFixed(2)} ×**: ${show(ours)}; codex-sdk ${show(sdk)}; bare ${show(bare)}`,
    target: `${bound} ${ratio} ×`,
    met: bound === 'at most' ? ours / sdk <= ratio : ours / sdk >= ratio,
  };
}

const conversations = (arm: Arm, count: number, prefix = 'c') =>
  Array.from({ length: count }, (_, n) => arm.open(`${prefix}${n}`));

/** Returns the way to run a turn in the next of that many new checkouts. */
export function firstTurnsOn(arm: Arm, count: number) {
  const turns = conversations(arm, count, 'new');
  return () => turns.pop()!('Say OK');
}

/** Returns the way to run a turn that changes one of 20,000 files by a command. */
export function changesOn(arm: Arm) {
  arm.model.script = ({ lastText, step }) =>
    lastText === 'Change it' && step === 0 ? run('echo more >> src/0/0.js') : say('OK');
  const turn = arm.open('large', 20_000);
  return () => turn('Change it');
}

export function warmTurn() {
  return withArms(async (arms) => {
    const turns = arms.map((arm) => arm.open('warm'));
    const times = await interleaved(
      turns.map((turn) => () => turn('Say OK')),
      { warmUp: 10, rounds: 40 },
    );
    return [compared('Warm turn, send to result', times, ' ms', 'at most', 0.5)];
  });
}

export function firstTurn() {
  return withArms(async (arms) => {
    const acts = arms.map((arm) => firstTurnsOn(arm, 25));
    const times = await interleaved(acts, { warmUp: 5, rounds: 20 });
    return [compared('First turn, in a checkout that Codex has not seen', times, ' ms', 'at most', 0.8)];
  });
}

export function changingTurn() {
  return withArms(async (arms) => {
    const times = await interleaved(arms.map(changesOn), { warmUp: 3, rounds: 15 });
    return [compared('A turn that runs a command and changes one of 20,000 files', times, ' ms', 'at most', 1)];
  });
}

const BATCH = { conversations: 16, each: 4 };
export const BATCH_TURNS = BATCH.conversations * BATCH.each;

/** Returns the way to run some turns in each of many conversations at once. */
export async function batchOn(arm: Arm) {
  const turns = conversations(arm, BATCH.conversations);
  // Codex processes that all find an empty home race to set it up.
  await turns[0]('Say OK');
  const inOrder = async (turn) => {
    for (let n = 0; n < BATCH.each; n++) await turn('Say OK');
  };
  return () => Promise.all(turns.map(inOrder));
}

export function throughput() {
  return withArms(async (arms) => {
    const batches = await Promise.all(arms.map(batchOn));
    const rates = (await interleaved(batches, { warmUp: 1, rounds: 3 })).map((ms) => (1000 * BATCH_TURNS) / ms);
    return [compared('Turns per second, 16 conversations', rates, '', 'at least', 1.5)];
  });
}

/** One arm at a time, because processes that share a binary share its cost. */
export async function memory() {
  const count = 50;
  const totals = [];
  for (const start of ARMS) {
    const arm = await start({ maxRunningTurns: count });
    const { open, opened } = latch();
    try {
      const turns = conversations(arm, count);
      await turns[0]('Say OK');
      arm.model.script = () => opened.then(() => say('OK'));
      const inFlight = turns.map((turn) => turn('Say OK'));
      await until(() => arm.model.requests.length > count);
      await sleep(2000);
      totals.push(pssMiB(await arm.pids()));
      open();
      await Promise.all(inFlight);
    } finally {
      await arm.close();
    }
  }
  return [compared('Memory (PSS) of all processes, 50 turns in flight', totals, ' MiB', 'at most', 0.55)];
}

export async function wholeProcess(): Promise<Row[]> {
  const [host, plain] = [await startPlainHost(), await plainCodexHome()];
  const node = (args: string[], env, cwd: string) => () => {
    const running = promisify(execFile)(process.execPath, args, { env, cwd });
    running.child.stdin!.end();
    return running;
  };
  const ask = (...flags: string[]) =>
    node(
      [packageFile('bin/turnkeep'), 'ask', ...flags, 'Say OK'],
      host.env,
      checkoutAt(host.workspace(`ask-${flags.length}`)),
    );
  const exec = (...words: string[]) =>
    node(
      [require.resolve('@openai/codex/bin/codex.js'), 'exec', '--sandbox', 'workspace-write', ...words, 'Say OK'],
      plain.env,
      checkoutAt(plain.workspace(`exec-${words.length}`)),
    );
  try {
    const times = await interleaved([ask(), exec('resume', '--last'), ask('--new'), exec()], { warmUp: 5, rounds: 20 });
    const row = (flag: string, peerName: string, [ours, peer]: number[]) => ({
      measure: `\`turnkeep ask${flag}\` as a whole process`,
      result: `**${(ours / peer).toFixed(2)} ×**: ${ours.toFixed(0)} ms; \`${peerName}\` ${peer.toFixed(0)} ms`,
      target: 'at most 0.9 ×',
      met: ours <= 0.9 * peer,
    });
    return [row('', 'codex exec resume --last', times), row(' --new', 'codex exec', times.slice(2))];
  } finally {
    await Promise.all([host.close(), plain.close()]);
  }
}
