/**
 * Runs a test, or a program, in a user and mount namespace of its own, where it may mount disks and change the boot id.
 * Nothing outside sees either. `small-disk.ts` has an example.
 */
import { execFileSync, spawn, spawnSync, type StdioOptions } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const UNSHARE = ['--user', '--map-root-user', '--mount'];
const BOOT_ID = '/proc/sys/kernel/random/boot_id';
/** Set only inside. It names a folder that is removed from outside, where nothing is mounted in it. */
const scratch = process.env.TURNKEEP_TEST_NAMESPACE;

export const isInNamespace = scratch !== undefined;

/** Why this machine gives no such namespace, or null. */
export function whyNoNamespace() {
  if (isInNamespace) return null;
  const trial = ['mount', '-t', 'tmpfs', 'trial', tmpdir()];
  const { status, stderr, error } = spawnSync('unshare', [...UNSHARE, ...trial], { encoding: 'utf8' });
  return status === 0 ? null : (error?.message ?? stderr.trim());
}

/** Starts Node with these arguments in a new namespace. */
export function nodeInNamespace(args: string[], stdio: StdioOptions) {
  const folder = mkdtempSync(join(tmpdir(), 'turnkeep-namespace-'));
  const env = { ...process.env, TURNKEEP_TEST_NAMESPACE: folder };
  const child = spawn('unshare', [...UNSHARE, process.execPath, ...args], { env, stdio });
  const ended = once(child, 'exit').finally(() => rmSync(folder, { recursive: true, force: true }));
  return { child, code: ended.then(([code]) => (code as number | null) ?? 1) };
}

/**
 * Like `test`. Node cannot enter a namespace once it runs, so a second jest runs this one test there. The file's hooks
 * run in both: give such tests a file without `beforeAll`, and let each start its own host.
 */
export function testInNamespace(name: string, body: () => Promise<unknown>, timeoutMs = 120_000) {
  if (isInNamespace) return test(name, body, timeoutMs);
  const why = whyNoNamespace();
  if (why === null) return test(name, runCurrentTestInside, timeoutMs + 30_000);
  const cause = `it needs a user and mount namespace, which this machine does not allow (${why})`;
  if (process.env.CI || process.env.TURNKEEP_TEST_SKIP_NOTHING)
    return test(name, () => Promise.reject(new Error(`This test may not be skipped, and ${cause}.`)));
  process.stderr.write(`Skipped "${name}": ${cause}.\n`);
  test.skip(name, body);
}

async function runCurrentTestInside() {
  const { testPath, currentTestName } = expect.getState();
  const folder = mkdtempSync(join(tmpdir(), 'turnkeep-result-'));
  const result = join(folder, 'result.json');
  const only = ['--runTestsByPath', testPath!, '-t', `^${currentTestName!.replace(/[^\w ]/g, '\\$&')}$`];
  const jest = [require.resolve('jest/bin/jest'), '--ci', '-i', '--forceExit', '--json', `--outputFile=${result}`];
  const { child, code } = nodeInNamespace([...jest, ...only], ['ignore', 'ignore', 'pipe']);
  let output = '';
  child.stderr!.setEncoding('utf8').on('data', (chunk) => (output += chunk));
  try {
    if ((await code) !== 0) throw new Error(`In its namespace:\n${output}`);
    expect(JSON.parse(readFileSync(result, 'utf8')).numPassedTests).toBe(1);
  } finally {
    child.stderr!.destroy();
    rmSync(folder, { recursive: true });
  }
}

export function mount(...args: string[]) {
  if (!isInNamespace) throw new Error('Mount only in a namespace: use testInNamespace.');
  execFileSync('mount', args);
}

let hasRebooted = false;

/** Every process that starts from now on reads another boot id. */
export function newBootId() {
  if (!isInNamespace) throw new Error('Change the boot id only in a namespace: use testInNamespace.');
  const file = join(scratch, 'boot_id');
  writeFileSync(file, `${randomUUID()}\n`);
  if (hasRebooted) return;
  hasRebooted = true;
  // Linux lets Codex's sandbox mount a /proc of its own only while one with nothing covered is mounted somewhere.
  mkdirSync(join(scratch, 'proc'));
  mount('--rbind', '/proc', join(scratch, 'proc'));
  mount('--bind', file, BOOT_ID);
}
