import Database from 'better-sqlite3';
import { homeAt } from '../../contract/home';
import type { TestHost } from '../../testkit';
import { startHost } from '../support/host';
import { turnsOn } from './arms';
import { median, type Row, timeMs } from './meters';

/** Copies the rows of one real finished turn, under new names and positions. */
function multiply(file: string, count: number) {
  const db = new Database(file);
  const span = db.prepare('SELECT max(seq) FROM records').pluck().get();
  const changed = {
    seq: `seq + copy * ${span}`,
    turn: `'old/' || copy`,
    name: `'old/' || copy`,
    number: 'number + copy',
    workflowId: 'workflowId || copy',
  };
  db.transaction(() => {
    for (const table of ['records', 'turns', 'runs']) {
      const columns = (db.pragma(`table_info(${table})`) as { name: string }[]).map(
        ({ name }) => changed[name] ?? `"${name}"`,
      );
      db.exec(`WITH RECURSIVE copies(copy) AS (SELECT 1 UNION ALL SELECT copy + 1 FROM copies WHERE copy < ${count - 1})
        INSERT INTO ${table} SELECT ${columns} FROM copies, ${table}`);
    }
  })();
  db.close();
}

export async function hostWith(count: number) {
  const host = await startHost();
  await turnsOn(host, 'old')('Say OK');
  await host.kill('host');
  multiply(homeAt(host.home).journal, count);
  await host.up();
  return host;
}

const MEASURES: Record<string, [rounds: number, measure: (host: TestHost) => Promise<number>]> = {
  ls: [60, ({ turnkeep }) => timeMs(() => turnkeep.list())],
  show: [60, ({ turnkeep }) => timeMs(() => turnkeep.turn('old/5000').show())],
  admission: [
    20,
    async ({ turnkeep }) => {
      let turn;
      const ms = await timeMs(async () => (turn = await turnkeep.conversation('old').send('Say OK')));
      await turn.result();
      return ms;
    },
  ],
  'start-up': [5, (host) => host.kill('host').then(() => timeMs(() => host.up()))],
};

export async function bigJournal(): Promise<Row[]> {
  const hosts = [await hostWith(10_000), await hostWith(100_000)];
  try {
    const rows = [];
    for (const [name, [rounds, measure]] of Object.entries(MEASURES)) {
      const times = hosts.map((): number[] => []);
      for (let round = 0; round < rounds; round++)
        for (const [index, host] of hosts.entries()) times[index].push(await measure(host));
      const [small, large] = times.map(median);
      const result = `**${(large / small).toFixed(2)} ×**: ${large.toFixed(1)} against ${small.toFixed(1)} ms`;
      rows.push({
        measure: `100,000 finished turns against 10,000: ${name}`,
        result,
        target: 'at most 1.5 ×',
        met: large <= 1.5 * small,
      });
    }
    return rows;
  } finally {
    await Promise.all(hosts.map((host) => host.close()));
  }
}
