/**
 * Tells other clients that this one is starting the home's host, so that they wait for it. That only saves them a process
 * each: the home's lock picks the host, whatever becomes of a claim.
 */
import { lstatSync, mkdirSync, readlinkSync, symlinkSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { Home } from '../contract/home';

/** After a reboot, a claim's pid may be another program's. */
const CLAIM_LASTS_MS = 60_000;

/** Returns the way to give the claim up, or null while another client has it. */
export function claimStart(home: Home, isAlive: (pid: number) => boolean): (() => void) | null {
  // A link is made and filled in one step.
  const link = join(home.run, 'starting');
  const remove = (): void => {
    try {
      unlinkSync(link);
    } catch {
      // It runs out by itself.
    }
  };
  try {
    mkdirSync(home.run, { recursive: true, mode: 0o700 });
    const claim = lstatSync(link, { throwIfNoEntry: false });
    if (claim) {
      if (Math.abs(Date.now() - claim.mtimeMs) < CLAIM_LASTS_MS && isAlive(Number(readlinkSync(link)))) return null;
      unlinkSync(link);
    }
    symlinkSync(String(process.pid), link);
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (code === 'EEXIST' && syscall === 'symlink') return null;
    // The host will say what is wrong with its home.
  }
  return remove;
}
