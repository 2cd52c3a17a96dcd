import { execFile } from 'node:child_process';
import { chmodSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, renameSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { findProgram } from '../../../activities/os/processes';
import { packageFile } from '../../../contract/home';
import { messageOf, Refusal } from '../../../contract/refusal';

const DOWNLOAD_TIMEOUT_MS = 15 * 60_000;

/** Each puts the program somewhere in an empty folder, and says where. */
type Fetch = (folder: string) => Promise<string>;

/** The `temporal` program, if it is here already. */
export function installedTemporal(configured: string | null): string | null {
  if (configured === null) return findProgram('temporal') ?? findProgram(join(cacheFolder(), 'temporal'));
  const program = findProgram(configured);
  if (program !== null) return program;
  throw new Refusal(
    'invalid',
    `programs.temporal in turnkeep.yaml names ${configured}, and there is no such program. Correct it, or remove it to let Turnkeep find one.`,
  );
}

/** The `temporal` program, fetched once for all homes of this user if it is not here. */
export async function findTemporal(configured: string | null, say: (line: string) => void): Promise<string> {
  const installed = installedTemporal(configured);
  if (installed !== null) return installed;

  const cache = cacheFolder();
  const cached = join(cache, 'temporal');
  const conda = ['micromamba', 'mamba', 'conda'].map((name) => findProgram(name)).find(Boolean);
  const origins: [string, Fetch][] = [['temporal.download', fromSdk]];
  if (conda) origins.unshift(['conda-forge', (folder) => fromCondaForge(conda, folder)]);

  mkdirSync(cache, { recursive: true });
  const failures = [];
  for (const [origin, fetch] of origins) {
    say(`Downloading the Temporal server from ${origin} to ${cache}. This happens once, and can take a few minutes.`);
    // Hosts that race each fill a folder of their own, and the rename shows others only a whole program.
    const folder = mkdtempSync(join(cache, 'download-'));
    try {
      const program = realpathSync(await fetch(folder));
      chmodSync(program, 0o755);
      renameSync(program, cached);
    } catch (error) {
      failures.push(`  ${origin}: ${messageOf(error).trim().split('\n').at(-1) ?? ''}`);
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
    if (findProgram(cached) !== null) return cached;
  }
  throw new Refusal(
    'unavailable',
    [
      'The temporal program is not on PATH, and could not be downloaded:',
      ...failures,
      'Install it (https://docs.temporal.io/cli), or set TEMPORAL_ADDRESS to use a cluster. Then run the command again.',
    ].join('\n'),
  );
}

async function fromCondaForge(conda: string, folder: string): Promise<string> {
  const prefix = join(folder, 'env');
  await run(conda, [
    'create',
    '--yes',
    '--quiet',
    '--prefix',
    prefix,
    '--override-channels',
    '--channel',
    'conda-forge',
    'temporalio-cli',
  ]);
  return join(prefix, 'bin', 'temporal');
}

function fromSdk(folder: string): Promise<string> {
  const download = run(process.execPath, [packageFile('dist/worker/temporal/server/sdk-download.js'), folder]);
  return programLeftBy(download, folder);
}

/** The SDK goes on to start a server, and fails if that is slow. A program that came whole is good all the same. */
export async function programLeftBy(download: Promise<void>, folder: string): Promise<string> {
  const find = (): string => {
    const whole = readdirSync(folder).find((name) => name.startsWith('temporal') && !name.endsWith('.downloading'));
    return join(folder, whole ?? 'temporal');
  };
  await download.catch((error: unknown) =>
    run(find(), ['--version']).catch(() => {
      throw error;
    }),
  );
  return find();
}

async function run(program: string, args: string[]): Promise<void> {
  await promisify(execFile)(program, args, { timeout: DOWNLOAD_TIMEOUT_MS, maxBuffer: 2 ** 26 });
}

function cacheFolder(): string {
  const usual = join(homedir(), process.platform === 'darwin' ? 'Library/Caches' : '.cache');
  return join(process.env.XDG_CACHE_HOME || usual, 'turnkeep');
}
