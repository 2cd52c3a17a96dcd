/** The processes that outlive a host. */
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { codexFiles } from '../../activities/codex/server/server';
import { isAnyTurnOpen } from '../../activities/journal/reading/counts';
import type { Journal } from '../../activities/journal/store/journal';
import { DetachedCommands } from '../../activities/os/detached-commands';
import { replaceFile } from '../../activities/os/files';
import { endProcess, readMark } from '../../activities/os/processes';
import { diskFaultOf } from '../../contract/disk-faults';
import type { Home } from '../../contract/home';
import { lastGoodFile } from '../config/last-good';
import { embeddedFiles } from '../temporal/server/embedded';
import { readJournal } from './read-journal';

/** Codex would finish its running turns on SIGTERM, and whatever either has acknowledged is on disk already. */
const GRACE_MS = 500;

export function detachedPids(home: Home): { codex: number | null; temporal: number | null } {
  return {
    codex: readMark(codexFiles(home).mark)?.pid ?? null,
    temporal: readMark(embeddedFiles(home).mark)?.pid ?? null,
  };
}

/** Only for the holder of the home's lock. */
export async function endDetached(home: Home): Promise<void> {
  const marks = [codexFiles(home).mark, embeddedFiles(home).mark].flatMap((file) => readMark(file) ?? []);
  await Promise.all(marks.map((mark) => endProcess(mark, { graceMs: GRACE_MS })));
  await new DetachedCommands(home).killAll();
  ifDiskAllows(() => rmSync(home.hostFile, { force: true }));
}

/** It is there from a `down` until the next host takes the home, which tells a service that stands by to leave it so. */
export function downMark(home: Home): string {
  return join(home.run, 'down');
}

/** Only for the holder of the home's lock. */
export async function takeDown(home: Home): Promise<void> {
  // A client counts the home as down once the host's file is gone, so the mark comes before that.
  try {
    if (!mayHaveOpenTurns(home)) ifDiskAllows(() => rmSync(lastGoodFile(home), { force: true }));
    ifDiskAllows(() => replaceFile(downMark(home), ''));
  } finally {
    await endDetached(home);
  }
}

function mayHaveOpenTurns(home: Home): boolean {
  let journal: Journal | null = null;
  try {
    journal = readJournal(home);
    return journal !== null && isAnyTurnOpen(journal);
  } catch {
    return true;
  } finally {
    journal?.close();
  }
}

/** A home can be shut down on a disk that takes nothing. */
function ifDiskAllows(write: () => void): void {
  try {
    write();
  } catch (error) {
    if (diskFaultOf(error) === null) throw error;
  }
}
