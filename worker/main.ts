/** The host as a program. With `--down` it only ends what a dead host left running. */
import { cacheInThreads } from '../contract/code-cache';
import { diskFaultOf } from '../contract/disk-faults';
import { homeAt } from '../contract/home';
import { closeInheritedFiles } from './home/inherited-files';
import { lockHome } from './home/lock';
import type * as HostModule from './host';
import { takeDown } from './home/detached-processes';
import { standBy } from './home/stand-by';
import { failAndExit, tellParent } from './home/parent-process';
import { startWorkflowThread } from './temporal/early-thread';

/** `--down` has no use for most of a host's code. */
const loadHost = (): Promise<typeof HostModule> => import('./host.js');
const isTaken = async (error: unknown): Promise<boolean> => error instanceof (await loadHost()).HomeTaken;

async function down(): Promise<void> {
  const home = homeAt();
  try {
    if (lockHome(home) === null) throw new (await loadHost()).HomeTaken(home);
  } catch (error) {
    // Where the lock cannot be written, no host can start either.
    if (diskFaultOf(error) === null) throw error;
  }
  await takeDown(home);
}

async function serve(): Promise<void> {
  const { startHost } = await loadHost();
  const host = await startHost({ onProgress: (line) => void tellParent({ type: 'progress', line }) });
  for (const signal of ['SIGINT', 'SIGTERM'] as const) process.on(signal, () => void host.detach());
  await tellParent({ type: 'ready' });
  await host.closed;
}

/** A service stands by while a client's host has the home. It takes over after a crash, and not after `down`. */
async function serveOrStandBy(): Promise<void> {
  const isService = !process.connected;
  startWorkflowThread();
  do {
    try {
      await serve();
      return;
    } catch (error) {
      if (!(isService && (await isTaken(error)))) throw error;
    }
  } while (await standBy(homeAt()));
}

async function main(): Promise<void> {
  cacheInThreads();
  if (process.connected) closeInheritedFiles();
  try {
    await (process.argv.includes('--down') ? down() : serveOrStandBy());
  } catch (error) {
    if (!(process.connected && (await isTaken(error)))) await failAndExit(error);
    await tellParent({ type: 'taken' });
  }
  process.exit(0);
}

void main();
