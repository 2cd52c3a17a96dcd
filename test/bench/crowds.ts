/** What one act costs when it concerns a great many turns. */
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { run, say, type TestHost } from '../../testkit';
import { turnkeep } from '../support/command';
import { prepareHost, startHost } from '../support/host';
import { reaches } from '../support/rig';
import { until } from '../support/until';
import { partsOf, turnsOn } from './arms';
import { cpuMs, type Row, timeMs } from './meters';

const CROWD = 2000;
const PATIENCE_MS = 900_000;

/** Resolves once the host has had a second with next to nothing to do. */
async function rested(host: TestHost) {
  const pids = [(await partsOf(host)).host];
  await until(async () => {
    const before = cpuMs(pids);
    await sleep(1000);
    return cpuMs(pids) - before <= 30;
  }, PATIENCE_MS);
}

/** Eight run a command. Of the rest, half wait for a permit, each in its own conversation, and half are behind those. */
export async function stopAll(): Promise<Row[]> {
  const host = await startHost({
    script: ({ lastText }) => (lastText === 'Say OK' ? say('OK') : run('sleep 3600', { yieldMs: 300_000 })),
  });
  const { address, namespace } = (await host.turnkeep.status()).temporal;
  const connection = await Connection.connect({ address: address! });
  try {
    const { workflow } = new Client({ connection, namespace: namespace! });
    const unrelated = turnsOn(host, 'unrelated');
    await unrelated('Say OK');
    const aloneMs = await timeMs(() => unrelated('Say OK'));
    for (let n = 0; n < CROWD; n++) {
      const name = `c${n >> 1}`;
      const turn = await host.turnkeep.conversation(name).send('Work', { workspace: host.workspace(name) });
      if (n % 20 === 19) await until(async () => (await turn.show()).detail !== null, PATIENCE_MS);
    }
    await rested(host);

    const began = performance.now();
    const stopping = turnkeep(host, ['stop', '--all']).then((result) => ({ ...result, ms: performance.now() - began }));
    // One that is sent any sooner would be stopped with the rest.
    const first = host.turnkeep.turn((await host.turnkeep.list({ conversation: 'c0', states: ['running'] }))[0].turn);
    await until(async () => (await first.journal()).some(({ type }) => type === 'stop'));
    const waits = [];
    do {
      waits.push(await timeMs(() => unrelated('Say OK')));
      await sleep(2000);
    } while ((await workflow.count("ExecutionStatus = 'Running'")).count > 0);
    const closedMs = performance.now() - began;
    const { code, stderr, ms } = await stopping;
    console.error(stderr, waits.map(Math.round).join(' '));
    if (code !== 0 || !/Stopped 2,?000 turns/.test(stderr)) throw new Error('Not all were stopped.');
    const longestMs = Math.max(...waits);
    return [
      {
        measure: '`stop --all` on 2,000 turns, as a whole process',
        result: `**${(ms / 1000).toFixed(1)} s**; their workflows have closed after ${(closedMs / 1000).toFixed(0)} s`,
        target: '20 s',
        met: ms <= 20_000,
      },
      {
        measure: 'The slowest unrelated turn until then, send to result',
        result: `**${(longestMs / 1000).toFixed(2)} s** of ${waits.length}; alone ${(aloneMs / 1000).toFixed(2)} s`,
        target: '3 s',
        met: longestMs <= 3000,
      },
    ];
  } finally {
    await connection.close();
    await host.close();
  }
}

/** From before a turn asks for approval until it runs again, with that many conversations queued for its workspace. */
async function costOfApproval(behind: number) {
  let ask = () => {};
  const asked = new Promise<void>((resolve) => (ask = resolve));
  const moves = [asked.then(() => run('true', { escalate: 'It has to' })), new Promise<never>(() => {})];
  const host = await prepareHost({
    config: { agents: { default: { approvals: 'on-request' } } },
    script: () => moves.shift()!,
  });
  const counter = join(host.dir, 'reads');
  Object.assign(host.env, {
    NODE_OPTIONS: `--require ${JSON.stringify(join(__dirname, '../support/config-reads.js'))}`,
    CONFIG_READS: counter,
  });
  try {
    await host.up();
    const send = (n: number) => host.turnkeep.conversation(`c${n}`).send('Work', { workspace: host.workspace('all') });
    const turn = await send(0);
    for (let n = 1; n <= behind; n++) await send(n);
    await until(() => moves.length === 1);
    await rested(host);
    const pids = [(await partsOf(host)).host];
    const [reads, cpu] = [statSync(counter).size, cpuMs(pids)];
    ask();
    await reaches(turn, 'held', 'approval');
    await rested(host);
    const goesOnMs = await timeMs(() => turn.approve().then(() => until(() => moves.length === 0)));
    await rested(host);
    return { reads: statSync(counter).size - reads, ms: cpuMs(pids) - cpu, goesOnMs };
  } finally {
    await host.close();
  }
}

export async function approval(): Promise<Row[]> {
  const [few, many] = [await costOfApproval(50), await costOfApproval(199)];
  return [
    {
      measure: 'One approval with 199 conversations behind it, against 50',
      result: `**${many.reads} reads of the config** against ${few.reads}; host CPU ${many.ms} against ${few.ms} ms; the model hears after ${many.goesOnMs.toFixed(0)} ms`,
      target: 'linear: at most 5 ×',
      met: many.reads <= 5 * few.reads && many.ms <= 5 * few.ms,
    },
  ];
}
