import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import {
  cpSync,
  lutimesSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findHost, isAlive } from '../../client/local-host';
import { claimStart } from '../../client/start-claim';
import { homeAt, packageFile } from '../../contract/home';

let dir;
beforeEach(() => void (dir = realpathSync(mkdtempSync(join(tmpdir(), 'turnkeep-start-')))));
afterEach(() => rmSync(dir, { recursive: true }));

describe('a host that lives and cannot be reached is named, with the way out', () => {
  async function look(token, respond) {
    const home = homeAt(dir);
    const server = createServer((_, response) => respond(response)).listen(0, '127.0.0.1');
    await once(server, 'listening');
    const url = `http://127.0.0.1:${server.address().port}`;
    writeFileSync(home.hostFile, JSON.stringify({ name: 'host', pid: process.pid, url }));
    if (token !== null) writeFileSync(home.token, token);
    const lines = [];
    jest.useFakeTimers({ doNotFake: ['nextTick', 'setImmediate', 'queueMicrotask'] });
    try {
      expect(await findHost(home, undefined, (line) => lines.push(line))).toBeNull();
      expect(jest.getTimerCount()).toBe(0);
      return lines;
    } finally {
      jest.useRealTimers();
      server.close().closeAllConnections();
    }
  }

  test.each([
    ['gone', null],
    ['zeros', Buffer.alloc(64)],
    ['another', 'another'],
  ])('its token is %s', async (_, token) => {
    const refuse = (response) => response.writeHead(401).end('{"error":{"code":"unauthorized","message":"No."}}');
    expect(await look(token, refuse)).toEqual([expect.stringMatching(`another token.*process ${process.pid}`)]);
  });

  test('it is silent', async () => {
    const lines = await look('token', (response) => {
      jest.advanceTimersByTime(10_000);
      response.destroy();
    });
    expect(lines).toEqual([expect.stringMatching(`does not answer.*process ${process.pid}`)]);
  });
});

describe('the code cache', () => {
  const write = (file, content) => writeFileSync(join(dir, file), content);
  const entries = () =>
    readdirSync(join(dir, '.code-cache'), { recursive: true, encoding: 'utf8' })
      .map((name) => join(dir, '.code-cache', name))
      .filter((file) => statSync(file).isFile());
  function run() {
    const { stdout, stderr } = spawnSync(process.execPath, [join(dir, 'main.js')], { encoding: 'utf8' });
    return (stdout + stderr).trim();
  }

  beforeEach(() => {
    cpSync(packageFile('dist/contract/code-cache.js'), join(dir, 'contract/code-cache.js'));
    write('main.js', `require('./contract/code-cache'); require('./part');`);
    write('part.js', `console.log('one');`);
  });

  test('is filled once, and never serves code that has changed, though its length is the same', () => {
    expect(run()).toBe('one');
    const written = () => entries().map((file) => statSync(file).mtimeMs);
    const first = written();
    expect(first).toHaveLength(1);
    expect([run(), written()]).toEqual(['one', first]);
    write('part.js', `console.log('two');`);
    expect(run()).toBe('two');
  });

  test('is not believed when damaged, and not needed', () => {
    run();
    for (const file of entries()) writeFileSync(file, readFileSync(file, 'latin1').replace('one', 'bad'), 'latin1');
    expect(run()).toBe('one');
    rmSync(join(dir, '.code-cache'), { recursive: true });
    write('.code-cache', 'No folder can be made here');
    expect(run()).toBe('one');
  });

  test('keeps import(), and the places in a stack trace', () => {
    write('part.js', `import('node:path').then(({ sep }) => console.log(sep));`);
    expect([run(), run()]).toEqual(['/', '/']);
    write('part.js', `console.log(new Error().stack);`);
    expect([run(), run()]).toEqual(Array(2).fill(expect.stringContaining(`${dir}/part.js:1:13`)));
  });
});

describe('a claim to start the host', () => {
  test('keeps others waiting until it is given up', () => {
    const giveUp = claimStart(homeAt(dir), isAlive)!;
    expect(claimStart(homeAt(dir), isAlive)).toBeNull();
    giveUp();
    expect(claimStart(homeAt(dir), isAlive)).not.toBeNull();
  });

  test('keeps nobody waiting once its client has died, or it is old', () => {
    const home = homeAt(dir);
    mkdirSync(home.run);
    symlinkSync(String(spawnSync('true').pid), join(home.run, 'starting'));
    expect(claimStart(home, isAlive)).not.toBeNull();
    expect(claimStart(home, isAlive)).toBeNull();
    lutimesSync(join(home.run, 'starting'), 1, 1);
    expect(claimStart(home, isAlive)).not.toBeNull();
  });
});

test.each([
  ['missing', null],
  ['not for this Node', 'Not a library'],
])("where SQLite's binding is %s, a command says how to build it", (_, binding) => {
  const sqlite = join(dir, 'node_modules/better-sqlite3');
  for (const part of ['lib', 'package.json'])
    cpSync(packageFile(`node_modules/better-sqlite3/${part}`), join(sqlite, part), { recursive: true });
  mkdirSync(join(sqlite, 'build'));
  if (binding) writeFileSync(join(sqlite, 'build/better_sqlite3.node'), binding);
  const filter = (file) => !/\.d\.ts$|\.code-cache$/.test(file);
  for (const part of ['dist', 'package.json']) cpSync(packageFile(part), join(dir, part), { recursive: true, filter });

  const env = { ...process.env, NODE_PATH: packageFile('node_modules'), TURNKEEP_HOME: join(dir, 'home') };
  const cli = join(dir, 'dist/client/cli/main.js');
  for (const args of [['up', '--detach'], ['doctor']]) {
    const { status, stdout, stderr } = spawnSync(process.execPath, [cli, ...args], { env, encoding: 'utf8' });
    expect(stdout + stderr).toContain(`npm run install --prefix ${sqlite}`);
    expect(status).not.toBe(0);
  }
});
