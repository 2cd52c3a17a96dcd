/** What grows with the number of turns, the length of a thread and the size of an answer. */
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { say, type TestHost, usageLimit } from '../../testkit';
import { startHost } from '../support/host';
import { until } from '../support/until';
import { partsOf, turnsOn } from './arms';
import { bytesRead, cpuMs, ownPssMiB, pssMiB, type Row } from './meters';
import { measureReport } from './report';

/** Half of them wait for quota, each in its own conversation, and the other half are queued behind those. */
export async function waiting(): Promise<Row[]> {
  const resetsAt = Math.floor(Date.now() / 1000) + 86_400;
  const host = await startHost({ script: () => usageLimit({ resetsAt }) });
  host.model.quota = { allowed: false, primary: { usedPercent: 100, resetsAt } };
  try {
    const pids = Object.values(await partsOf(host));
    let sent = 0;
    const fillTo = async (count: number) => {
      for (; sent < count; sent += 2) {
        const send = () =>
          host.turnkeep.conversation(`c${sent}`).send('Work', { workspace: host.workspace(`c${sent}`) });
        const first = await send();
        await send();
        await until(async () => (await first.show()).state === 'waiting');
      }
      await sleep(30_000);
      return pssMiB(pids);
    };
    const [few, many] = [await fillTo(100), await fillTo(1000)];
    const before = cpuMs(pids);
    await sleep(60_000);
    const [idlePercent, eachMiB] = [(cpuMs(pids) - before) / 600, (many - few) / 900];
    return [
      {
        measure: '1,000 waiting or queued turns against 100: memory for each further one',
        result: `**${eachMiB.toFixed(2)} MiB**: ${few.toFixed(0)} to ${many.toFixed(0)} MiB in all`,
        target: 'at most 0.5 MiB',
        met: eachMiB <= 0.5,
      },
      {
        measure: 'Idle CPU with those 1,000, over a minute',
        result: `**${idlePercent.toFixed(1)}%** of a core`,
        target: 'under 5%',
        met: idlePercent < 5,
      },
    ];
  } finally {
    await host.close();
  }
}

/** The host's own cost for each of the next turns. Codex's is left out: it sends the model the whole thread. */
async function ownCost(host: TestHost, turn: (text: string) => Promise<unknown>, count: number) {
  const { host: pid } = await partsOf(host);
  const [cpu, bytes] = [cpuMs([pid]), bytesRead(pid)];
  for (let n = 0; n < count; n++) await turn('Say OK').then(() => (host.model.requests.length = 0));
  return { ms: (cpuMs([pid]) - cpu) / count, kiB: (bytesRead(pid) - bytes) / count / 1024, miB: ownPssMiB(pid) };
}

function flat(measure: string, [small, large]: Awaited<ReturnType<typeof ownCost>>[]): Row {
  const pair = (field: keyof typeof small) => `${large[field].toFixed(0)} against ${small[field].toFixed(0)}`;
  const result = `CPU ${pair('ms')} ms; read ${pair('kiB')} KiB; PSS ${pair('miB')} MiB`;
  return {
    measure,
    result,
    target: 'at most 1.5 ×, and 25 MiB more',
    met: large.ms <= 1.5 * small.ms && large.kiB <= 1.5 * small.kiB && large.miB <= small.miB + 25,
  };
}

export async function longThreads(): Promise<Row[]> {
  const host = await startHost({
    script: ({ lastText }) => say(lastText === 'Grow' ? 'word '.repeat(20_000) : 'OK'),
  });
  try {
    const [long, large] = [turnsOn(host, 'long'), turnsOn(host, 'large')];
    const byTurns = [];
    // SQLite reads its log back in bursts, so fewer turns would show where the bursts fall.
    for (const further of [50, 800]) {
      for (let n = 0; n < further; n++) await long('Say OK').then(() => (host.model.requests.length = 0));
      byTurns.push(await ownCost(host, long, 100));
    }
    const sessions = join(host.codexHome, 'sessions');
    const rollouts = () =>
      readdirSync(sessions, { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.jsonl'));
    const earlier = rollouts();
    await large('Say OK');
    const rollout = join(
      sessions,
      rollouts().find((file) => !earlier.includes(file))!,
    );
    const bySize = [];
    for (const bytes of [1e6, 1e7]) {
      while (statSync(rollout).size < bytes) await large('Grow');
      bySize.push(await ownCost(host, large, 30));
    }
    return [
      flat('The host for each turn, at turn 1,000 against turn 100', byTurns),
      flat('The host for each turn, with a 10 MB rollout file against 1 MB', bySize),
    ];
  } finally {
    await host.close();
  }
}

export async function reportBlock(): Promise<Row[]> {
  const [small, large] = measureReport();
  const result = `parser ${large.parseMs} against ${small.parseMs} ms; stream filter ${large.filterMs} against ${small.filterMs} ms`;
  const met = large.parseMs <= 15 * small.parseMs && large.filterMs <= 15 * small.filterMs;
  return [
    { measure: 'The report block in the worst 10 MB answer against 1 MB', result, target: 'linear: at most 15 ×', met },
  ];
}
