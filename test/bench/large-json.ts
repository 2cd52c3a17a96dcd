/** What large metadata and schemas cost, in each shape and through each way in. */
import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { once } from 'node:events';
import { parseJson } from '../../contract/json';
import { User } from '../support/user';
import { procFile, type Row, timeMs } from './meters';

const list = (item: string) => (bytes: number) => `[${`${item},`.repeat(bytes / (Buffer.byteLength(item) + 1))}0]`;
const keys = (radix: number, each: number) => (bytes: number) => {
  const count = Math.floor(bytes / each);
  // A large prime steps through the keys in no order.
  return `{${Array.from({ length: count }, (_, n) => `"${((n * 15_485_863) % count).toString(radix)}":0`).join()}}`;
};

const SHAPES: Record<string, (bytes: number) => string> = {
  'empty objects': list('{}'),
  'many keys': keys(36, 9.1),
  'numeric keys': keys(10, 11.3),
  numbers: list('1.0'),
  'short strings': list('"é\\n"'),
  'one string of escapes': (bytes) => `"${'\\"\\n'.repeat(bytes / 4)}"`,
  'deep nesting': list(`${'{"b":0,"a":'.repeat(127)}0${'}'.repeat(127)}`),
};

const schemaOf = (bytes: number) => {
  const property = (n: number) => `"p${n}":{"type":"string","description":"${'Some words. '.repeat(14)}"}`;
  return `{"type":"object","properties":{${Array.from({ length: bytes / 213 }, (_, n) => property(n)).join()}}}`;
};

type Field = 'metadata' | 'schema';
/** Does what is not to be timed, and returns the sending. That resolves with whether the request was taken. */
type Way = (user: User, id: string, field: Field, json: string) => () => Promise<boolean>;

const bodyOf = (id: string, field: Field, json: string) =>
  `{"conversation":"large","id":"${id}","text":"Hi","${field}":${json}}`;
const post = (user: User, text: string, type: string) => {
  const options = { body: Buffer.from(text), headers: { 'content-type': type } };
  return async () => (await user.http('POST', '/v1/turns', options)).status === 200;
};

const WAYS: Record<string, Way> = {
  HTTP: (user, ...request) => post(user, bodyOf(...request), 'application/json'),
  multipart: (user, ...request) =>
    post(
      user,
      `--edge\r\ncontent-disposition: form-data; name="request"\r\n\r\n${bodyOf(...request)}\r\n--edge--\r\n`,
      'multipart/form-data; boundary=edge',
    ),
  CLI: (user, id, field, json) => {
    const file = user.file('large.json', json);
    return async () => (await user.run('send', '-c', 'large', '--id', id, `--${field}`, file, 'Hi')).code === 0;
  },
  SDK: (user, id, field, json) => {
    const options = { id, [field]: parseJson(json) };
    return () =>
      user
        .sdk()
        .conversation('large')
        .send('Hi', options)
        .then(Boolean, () => false);
  },
};

/** On a thread, since the SDK's own work would hold up this one. Told to stop, it posts its longest wait. */
const ASKER = `
const { parentPort, workerData: { url, token } } = require('node:worker_threads');
let longest = 0, done = false;
parentPort.once('message', () => (done = true));
const ask = () => fetch(url + '/v1/status', { headers: { authorization: 'Bearer ' + token } }).then((r) => r.text());
ask().then(async () => {
  parentPort.postMessage('ready');
  while (!done) {
    const start = performance.now();
    await ask();
    longest = Math.max(longest, performance.now() - start);
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
  parentPort.postMessage(longest);
});`;

interface Cost {
  what: string;
  ms: number;
  mib: number;
  waitMs: number;
}

async function costOf(user: User, what: string, act: () => Promise<boolean>): Promise<Cost> {
  const { pid } = user.host;
  const mib = (name: string) => Number(new RegExp(`${name}:\\s+(\\d+)`).exec(procFile(pid, 'status'))![1]) / 1024;
  const asker = new Worker(ASKER, { eval: true, workerData: user.host, execArgv: [] });
  await once(asker, 'message');
  await sleep(200);
  // Resets the peak.
  writeFileSync(`/proc/${pid}/clear_refs`, '5');
  const before = mib('VmRSS');
  const ms = await timeMs(async () => {
    if (!(await act())) throw new Error(`Not the expected outcome: ${what}`);
  });
  asker.postMessage('stop');
  const [waitMs] = await once(asker, 'message');
  await asker.terminate();
  const cost = { what, ms, mib: mib('VmHWM') - before, waitMs };
  console.error(`${what}: ${ms.toFixed(0)} ms, ${cost.mib.toFixed(0)} MiB more, others wait ${waitMs.toFixed(0)} ms`);
  return cost;
}

function rowOf(measure: string, costs: Cost[], seconds: number): Row {
  const [ms, mib, waitMs] = (['ms', 'mib', 'waitMs'] as const).map((key) => Math.max(...costs.map((it) => it[key])));
  const slowest = costs
    .find((cost) => cost.ms === ms)!
    .what.split(', ')
    .at(-1);
  return {
    measure,
    result: `**${(ms / 1000).toFixed(2)} s** (${slowest}); host ${mib.toFixed(0)} MiB more; others wait ${waitMs.toFixed(0)} ms`,
    target: `${seconds} s and 400 MiB`,
    met: ms <= 1000 * seconds && mib <= 400,
  };
}

export async function largeJson(): Promise<Row[]> {
  const user = await User.create();
  const costs: Record<string, Cost[]> = {};
  const note = async (measure: string, what: string, act: () => Promise<boolean>) =>
    (costs[measure] ??= []).push(await costOf(user, `${measure}, ${what}`, act));
  let count = 0;
  const send = async (measure: string, what: string, way: Way, field: Field, json: string, isLegal: boolean) => {
    const act = way(user, `t${++count}`, field, json);
    await note(measure, what, async () => (await act()) === isLegal);
    if (isLegal) await user.run('wait', `large/t${count}`);
  };
  try {
    await user.run('ask', '-c', 'large', 'Warm up');
    for (const [shape, make] of Object.entries(SHAPES)) {
      const [tooLarge, legal] = [make(60e6), make(16e6)];
      for (const [name, way] of Object.entries(WAYS)) {
        await send(`60 MB of metadata refused: ${name}`, shape, way, 'metadata', tooLarge, false);
        await send(`16 MB of metadata taken: ${name}`, shape, way, 'metadata', legal, true);
      }
      for (const command of ['show', 'journal']) {
        const read = async () => (await user.run(command, `large/t${count}`)).code === 0;
        await note(`16 MB of metadata read back: \`${command}\``, shape, read);
      }
    }
    for (const [name, way] of Object.entries(WAYS)) {
      await send('A 60 MB schema refused', name, way, 'schema', schemaOf(60e6), false);
      await send('A 100 kB schema taken', name, way, 'schema', schemaOf(1e5), true);
    }
  } finally {
    await user.leave();
  }
  return Object.keys(costs)
    .sort((a, b) => Number(b.includes('refused')) - Number(a.includes('refused')))
    .map((measure) => rowOf(measure, costs[measure], measure.includes('refused') ? 1 : 3));
}
