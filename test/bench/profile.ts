/** Where the time goes: each process's CPU time for a turn. */
import { type Arm, bare, codexSdk, turnkeep } from './arms';
import { childrenCpuMs, cpuMs, type Row } from './meters';
import { BATCH_TURNS, batchOn, changesOn, firstTurnsOn, interleaved } from './peers';

const OURS = ['host', 'Codex', 'Temporal'];
const ARMS: Record<string, [start: () => Promise<Arm>, processes: string[]]> = {
  Turnkeep: [turnkeep, OURS],
  'codex-sdk': [codexSdk, []],
  bare: [bare, ['Codex']],
};

/** The median time of each act, and its arm's CPU time for each turn in words. */
async function measure(arms: Arm[], acts: (() => Promise<unknown>)[], warmUp: number, rounds: number, turns: number) {
  await interleaved(acts, { warmUp, rounds: 0 });
  const pids = await Promise.all(arms.map((arm) => arm.pids()));
  const read = () =>
    Object.values(ARMS).map(([, names], arm) =>
      // The Codex processes of codex-sdk are our own children, and have ended.
      names.length === 0 ? [childrenCpuMs(process.pid)] : pids[arm].map((pid) => cpuMs([pid]) + childrenCpuMs(pid)),
    );
  const before = read();
  const times = await interleaved(acts, { warmUp: 0, rounds });
  return read().map((after, arm) => {
    const names = Object.values(ARMS)[arm][1];
    const each = after.map((ms, n) => `${names[n] ?? 'Codex'} ${Math.round((ms - before[arm][n]) / rounds / turns)}`);
    return { ms: times[arm], cpu: `CPU ${each.join(', ')} ms` };
  });
}

export async function profile(): Promise<Row[]> {
  const arms: Arm[] = [];
  try {
    for (const [start] of Object.values(ARMS)) arms.push(await start());
    const turns = arms.map((arm) => arm.open('warm')).map((turn) => () => turn('Say OK'));
    const warm = await measure(arms, turns, 10, 30, 1);
    const firstTurns = arms.map((arm) => firstTurnsOn(arm, 25));
    const fresh = await measure(arms, firstTurns, 5, 20, 1);
    const changing = await measure(arms, arms.map(changesOn), 3, 10, 1);
    const busy = await measure(arms, await Promise.all(arms.map(batchOn)), 1, 2, BATCH_TURNS);
    const names = Object.keys(ARMS);
    const peer = names.indexOf('codex-sdk');
    const row = (measure: string, ratio: number, result: string) =>
      ({ measure, result: `${ratio.toFixed(2)} ×: ${result}`, target: '', met: null }) satisfies Row;
    const timed = (what: string, results: typeof warm) =>
      results.map(({ ms, cpu }, arm) =>
        row(`${what}: ${names[arm]}`, ms / results[peer].ms, `${ms.toFixed(0)} ms; ${cpu}`),
      );
    return [
      ...timed('Warm turn', warm),
      ...timed('First turn of a thread', fresh),
      ...timed('Changing one of 20,000 files', changing),
      ...busy.map(({ ms, cpu }, arm) =>
        row(
          `16 conversations: ${names[arm]}`,
          busy[peer].ms / ms,
          `${((1000 * BATCH_TURNS) / ms).toFixed(1)} a second; ${cpu}`,
        ),
      ),
    ];
  } finally {
    for (const arm of arms) await arm.close();
  }
}
