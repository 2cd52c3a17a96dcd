/** How soon a stop takes effect. */
import { setTimeout as sleep } from 'node:timers/promises';
import { run, type TestHost } from '../../testkit';
import { startHost } from '../support/host';
import { until } from '../support/until';
import { allPids, median, procFile, type Row, timeMs } from './meters';

async function medianOn(host: TestHost, rounds: number, measure: (round: number) => Promise<number>) {
  try {
    const times = [];
    for (let round = 0; round < rounds; round++) times.push(await measure(round));
    return median(times);
  } finally {
    await host.close();
  }
}

export async function stop(): Promise<Row[]> {
  const host = await startHost({ script: ({ lastText }) => run(`sleep ${lastText}; true`, { yieldMs: 30_000 }) });
  const ms = await medianOn(host, 15, async (round) => {
    const seconds = `${process.pid}.${round}`;
    const turn = await host.turnkeep.conversation('stop').send(seconds, { workspace: host.workspace('stop') });
    const pid = await until(() => allPids().find((each) => procFile(each, 'cmdline') === `sleep\0${seconds}\0`));
    await sleep(300);
    const stopping = turn.stop();
    const deadMs = await timeMs(async () => {
      while (procFile(pid, 'cmdline') !== '') await sleep(2);
    });
    await stopping;
    return deadMs;
  });
  return [
    {
      measure: "Stop, until the turn's command is dead",
      result: `**${ms.toFixed(0)} ms**`,
      target: 'under 500 ms',
      met: ms < 500,
    },
  ];
}
