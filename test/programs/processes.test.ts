import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { LOG_LIMIT_BYTES } from '../../activities/os/files';
import { endProcess, isAlive, markOf, processesWithEnv, readMark, spawnDetached } from '../../activities/os/processes';
import { homeAt, packageFile } from '../../contract/home';
import { lockHome } from '../../worker/home/lock';
import { openLog } from '../../worker/home/log';
import { findTemporal } from '../../worker/temporal/server';
import { ensureToken } from '../../worker/home/token';

let dir;
let files;
let home;
beforeEach(() => {
  dir = mkdtempSync(join(tmpdir(), 'turnkeep-processes-'));
  files = { logFile: join(dir, 'out.log'), markFile: join(dir, 'mark.json') };
  home = homeAt(join(dir, 'home'));
});
afterEach(() => rmSync(dir, { recursive: true }));

async function until(condition) {
  while (!(await condition())) await sleep(10);
}

/** Runs a script in a Node of its own, in which `load` gives a built module. */
function node(script) {
  const prelude = `const load = (path) => require(${JSON.stringify(packageFile('dist'))} + '/' + path);
    const home = ${JSON.stringify(home)}, files = ${JSON.stringify(files)};`;
  return spawn(process.execPath, ['-e', prelude + script], { stdio: ['pipe', 'pipe', 'inherit'] });
}
const lineFrom = async (child) => String((await once(child.stdout, 'data'))[0]).trim();

describe('a detached process', () => {
  test('gets its arguments as they are, is found by its environment, and is killed if it ignores SIGTERM', async () => {
    const script = 'process.on("SIGTERM", () => {}); console.log(process.argv[1]); setInterval(() => {}, 1000)';
    const env = { PATH: process.env.PATH, OURS: dir, OTHER: 'a=b' };
    const mark = await spawnDetached(process.execPath, ['-e', script, '$(a) "b"'], { env, ...files });
    await until(() => statSync(files.logFile).size > 0);
    expect(readFileSync(files.logFile, 'utf8')).toBe('$(a) "b"\n');
    expect(readMark(files.markFile)).toEqual(mark);
    const found = await processesWithEnv('OURS', dir);
    expect(found.map(({ pid, env }) => [pid, env.get('OTHER')])).toEqual([[mark.pid, 'a=b']]);
    expect(await processesWithEnv('OURS', dir.slice(0, -1))).toEqual([]);

    await endProcess({ ...mark, started: 'an earlier owner of the pid' }, { graceMs: 0 });
    expect(isAlive(mark)).toBe(true);
    await endProcess(mark, { graceMs: 50 });
    expect(readMark(files.markFile)).toBeNull();
  });

  test('never runs if its parent is killed before the mark is saved', async () => {
    const parent = node(`
      require('fs').renameSync = () => process.kill(process.pid, 'SIGKILL');
      load('activities/os/processes').spawnDetached('/bin/sh', ['-c', 'echo ran'], { env: { OURS: home.dir }, ...files });`);
    expect((await once(parent, 'exit'))[1]).toBe('SIGKILL');
    await until(async () => (await processesWithEnv('OURS', home.dir)).length === 0);
    expect(readFileSync(files.logFile, 'utf8')).toBe('');
  });

  test('is refused when the program is missing', async () => {
    await expect(spawnDetached(join(dir, 'gone'), [], { env: {}, ...files })).rejects.toThrow('no program');
  });

  test('is not alive as a zombie', async () => {
    const parent = spawn('/bin/sh', ['-c', 'sleep 600 & echo $!; exec sleep 600']);
    const mark = markOf(Number(await lineFrom(parent)));
    await endProcess(mark, { graceMs: 0 });
    expect(markOf(mark.pid)).toBeNull();
    parent.kill();
  });
});

describe('a home', () => {
  test('is locked by exactly one of several racers, and freed by kill -9 although a child lives on', async () => {
    const racers = Array.from({ length: 4 }, () =>
      node(`
        const { lockHome } = load('worker/home/lock');
        console.log('ready');
        process.stdin.on('data', async () => {
          const won = lockHome(home) !== null;
          if (won) await load('activities/os/processes').spawnDetached('sleep', ['600'], { env: process.env, ...files });
          console.log(won);
        });`),
    );
    await Promise.all(racers.map(lineFrom));
    for (const racer of racers) racer.stdin.write('go');
    const outcomes = await Promise.all(racers.map(lineFrom));
    const whileHeld = lockHome(home);
    await Promise.all(racers.map((racer) => endProcess(markOf(racer.pid), { graceMs: 0 })));
    const afterKill = lockHome(home);
    await endProcess(readMark(files.markFile), { graceMs: 0 });

    expect(outcomes.sort()).toEqual(['false', 'false', 'false', 'true']);
    expect(whileHeld).toBeNull();
    expect(lockHome(home)).toBeNull();
    afterKill.release();
    expect(statSync(home.dir).mode & 0o777).toBe(0o700);
  });

  test('keeps one private token', () => {
    const token = ensureToken(home);
    expect(token).toMatch(/^[0-9a-f]{64}$/);
    expect(ensureToken(home)).toBe(token);
    expect(statSync(home.token).mode & 0o777).toBe(0o600);
  });

  test('replaces a token that a power cut has left as zeros', () => {
    ensureToken(home);
    writeFileSync(home.token, Buffer.alloc(64));
    expect(ensureToken(home)).toMatch(/^[0-9a-f]{64}$/);
  });

  test('has a log that is on disk at once and stays bounded', () => {
    const log = openLog(home);
    const file = join(home.logs, 'host.log');
    for (let n = 0; n < 25; n++) log.info({ filler: 'x'.repeat(LOG_LIMIT_BYTES / 10) });
    log.error({ err: new Error('cause') }, 'last');
    const last = JSON.parse(readFileSync(file, 'utf8').trim().split('\n').at(-1));
    expect(last).toMatchObject({ level: 'error', msg: 'last', err: { message: 'cause' } });
    expect(statSync(file).size).toBeLessThan(LOG_LIMIT_BYTES);
    expect(statSync(`${file}.1`).size).toBeLessThan(LOG_LIMIT_BYTES * 1.2);
  });
});

describe('the temporal program', () => {
  const environment = process.env;
  afterEach(() => (process.env = environment));

  test('is fetched from conda-forge alone, safely by two hosts at once, and then comes from the cache', async () => {
    const bin = join(dir, 'bin');
    mkdirSync(bin);
    const installer = `#!${process.execPath}
      const fs = require('fs'), args = process.argv.slice(2), prefix = args[args.indexOf('--prefix') + 1];
      fs.mkdirSync(prefix + '/bin', { recursive: true });
      fs.writeFileSync(prefix + '/bin/temporal', args.join(' '));`;
    writeFileSync(join(bin, 'micromamba'), installer, { mode: 0o755 });
    process.env = { PATH: bin, XDG_CACHE_HOME: dir };
    const said = [];
    const find = () => findTemporal(null, (line) => said.push(line));

    const cached = join(dir, 'turnkeep', 'temporal');
    expect(await Promise.all([find(), find()])).toEqual([cached, cached]);
    expect(readFileSync(cached, 'utf8')).toContain('--override-channels --channel conda-forge temporalio-cli');
    expect(await find()).toBe(cached);
    expect(said).toEqual([expect.stringContaining('conda-forge'), expect.stringContaining('conda-forge')]);
  });

  test('is not replaced by another when the configured one is missing', async () => {
    await expect(findTemporal(join(dir, 'gone'), () => {})).rejects.toThrow('programs.temporal');
  });
});
