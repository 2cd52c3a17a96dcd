import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { markOf } from '../../../activities/os/processes';
import { homeAt, packageFile } from '../../../contract/home';
import { say, type TestHost } from '../../../testkit';
import { lockHome } from '../../../worker/home/lock';
import { standBy } from '../../../worker/home/stand-by';
import { node, turnkeep } from '../../support/command';
import { prepareHost } from '../../support/host';

let host: TestHost;
beforeAll(async () => (host = await prepareHost({ script: ({ lastText }) => say(`Heard ${lastText}`) })));
afterAll(() => host.close());

test('a program embeds a host twice over, is refused a second at once, and ends by itself', async () => {
  const program = `
    import { startHost, Turnkeep } from ${JSON.stringify(packageFile('dist/index.js'))};
    const seen = [];
    for (const text of ['one', 'two']) {
      const host = await startHost();
      const second = await startHost().catch((error) => error.code);
      const turnkeep = await Turnkeep.connect(host);
      const { answer } = await (await turnkeep.conversation('embedded').send(text)).result();
      const status = await turnkeep.status();
      await host.close();
      seen.push({ answer, second, isHere: status.host.pid === process.pid, pids: [status.codex.pid, status.temporal.pid] });
    }
    console.log(JSON.stringify(seen));`;
  const { code, stdout, stderr } = await node(['--input-type=module', '-e', program], host);

  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  const seen = JSON.parse(stdout);
  expect(seen).toMatchObject(
    ['one', 'two'].map((text) => ({ answer: `Heard ${text}`, second: 'conflict', isHere: true })),
  );
  expect(seen.flatMap(({ pids }) => pids).map(markOf)).toEqual([null, null, null, null]);
});

test('a port that is in use is named, and the failed start leaves nothing running', async () => {
  const stranger = createServer().listen(0, '127.0.0.1');
  await once(stranger, 'listening');
  const { port } = stranger.address() as AddressInfo;
  host.configure({ listen: port });
  const { code, stderr } = await turnkeep(host, ['up', '--detach']).finally(() => stranger.close());

  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(`port ${port}: another program`) });
  const status = JSON.parse((await turnkeep(host, ['status', '--json'])).stdout);
  expect(status).toMatchObject({ host: { pid: null }, codex: { pid: null }, temporal: { pid: null } });
});

test('a home that a newer version wrote is refused, and left as it is', async () => {
  host.configure({});
  const file = join(host.home, 'journal.db');
  // The last command's reader may still be closing, and then closing alone would leave the change in the log.
  new Database(file).exec('PRAGMA user_version = 999; PRAGMA wal_checkpoint(TRUNCATE)').close();
  const before = readFileSync(file);
  for (const args of [['send', 'Hello'], ['ls'], ['doctor']]) {
    const { code, stdout, stderr } = await turnkeep(host, args);
    expect(code).not.toBe(0);
    expect(stdout + stderr).toMatch(/written by a newer Turnkeep.*Nothing was changed/);
  }
  expect(readFileSync(file).equals(before)).toBe(true);
});

test('a service that stands by leaves the home down after a down, and takes over after a crash, however brief the host was', async () => {
  const brief = await prepareHost();
  const between = (end) => async () => {
    await turnkeep(brief, ['up', '--detach']);
    await end();
  };
  try {
    const home = homeAt(brief.home);
    expect(
      await standBy(
        home,
        between(() => turnkeep(brief, ['down'])),
      ),
    ).toBe(false);
    expect(
      await standBy(
        home,
        between(() => brief.kill('host')),
      ),
    ).toBe(true);
  } finally {
    await brief.close();
  }
});

test('a service stands by for a host that is slow to start, and takes over if that one dies as it starts', async () => {
  const home = homeAt(join(host.dir, 'slow'));
  const rival = lockHome(home)!;
  const probes = [() => {}, () => {}, () => rival.release()];
  expect(await standBy(home, async () => probes.shift()!())).toBe(true);
  expect(probes).toEqual([]);
});
