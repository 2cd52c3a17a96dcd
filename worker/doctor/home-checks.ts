import { spawnSync } from 'node:child_process';
import { accessSync, constants, existsSync, statSync } from 'node:fs';
import type { Journal } from '../../activities/journal/store/journal';
import { freeBytes, MIN_FREE_BYTES } from '../../activities/os/disk';
import { findProgram } from '../../activities/os/processes';
import type { Check } from '../../contract/checkup';
import type { Home } from '../../contract/home';
import type { Problem } from '../../contract/host-api';
import { messageOf, Refusal } from '../../contract/refusal';
import type { Settings } from '../../contract/settings';
import { taskQueueOf } from '../../contract/temporal';
import { standInFor, vanishedConfig } from '../config/last-good';
import { isDamage, nearestFolder, nearlyFull, unwritable, unwritableHome } from '../home/disk';
import { readJournal } from '../home/read-journal';
import { failure, ok, warning } from './check';
import { integrityOf, blobsNamedIn } from '../../activities/journal/reading/integrity';
import { countTurns } from '../../activities/journal/reading/counts';

const MIB = 2 ** 20;
const LOW_MIB = 1024;
const OLDEST_NODE = '20.18.1';

export function nodeCheck(): Check {
  const { node } = process.versions;
  if (node.localeCompare(OLDEST_NODE, 'en', { numeric: true }) >= 0) return ok('node', node);
  return failure('node', `${node} is too old.`, `Install Node ${OLDEST_NODE} or later.`);
}

/** The first that has `merge-tree --write-tree`. */
const OLDEST_GIT = '2.38';

export function gitCheck(): Check {
  const { stdout, error } = spawnSync('git', ['--version'], { encoding: 'utf8', timeout: 10_000 });
  const version = error ? undefined : /\d+(\.\d+)+/.exec(stdout)?.[0];
  if (version && version.localeCompare(OLDEST_GIT, 'en', { numeric: true }) >= 0) return ok('git', version);
  const fix = `Turns run, but worktrees, diffs and merges need git ${OLDEST_GIT} or later on PATH.`;
  return warning('git', version ? `${version} is too old.` : 'It is not installed.', fix);
}

export function diskCheck(home: Home): Check {
  const room = roomCheck('disk', home.dir, unwritableHome(home));
  if (room.state === 'failure') return room;
  const { journal, lock, temporalDb, run, logs, blobs, workspaces, worktrees } = home;
  for (const path of [journal, lock, temporalDb, run, logs, blobs, workspaces, worktrees]) {
    if (existsSync(path) && !mayWrite(path)) return forbidden('disk', path);
  }
  if (room.state === 'ok' && existsSync(home.dir) && (statSync(home.dir).mode & 0o077) !== 0) {
    return warning(
      'disk',
      `Other users may look into ${home.dir}, which holds your requests and answers.`,
      'Give it mode 700 with chmod.',
    );
  }
  return room;
}

/** Codex keeps each thread there, and runs on when it cannot. */
export function codexDiskCheck(folder: string): Check {
  return roomCheck('codex disk', folder, unwritable(folder));
}

function roomCheck(name: string, path: string, fault: Problem | null): Check {
  const problem = fault ?? nearlyFull(path);
  if (problem !== null) return failure(name, problem.detail, problem.next);
  const folder = nearestFolder(path);
  if (!statSync(folder).isDirectory())
    return failure(name, `${folder} is not a folder.`, 'Name a folder that you may write to.');
  if (!mayWrite(folder)) return forbidden(name, folder);
  const freeMib = Math.floor(freeBytes(folder) / MIB);
  if (freeMib >= LOW_MIB) return ok(name, `${Math.floor(freeMib / 1024)} GiB free at ${folder}`);
  const fix = `Free some space. Below ${MIN_FREE_BYTES / MIB} MiB turns wait, and none is lost.`;
  return warning(name, `Only ${freeMib} MiB are free at ${folder}.`, fix);
}

function mayWrite(path: string): boolean {
  try {
    accessSync(path, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

function forbidden(name: string, path: string): Check {
  return failure(name, `You may not write to ${path}.`, 'Correct its owner or its mode.');
}

export function journalCheck(home: Home): Check {
  const fix = 'Run turnkeep down, keep a copy of the home folder, and restore your last backup.';
  let journal: Journal | null = null;
  try {
    journal = readJournal(home);
    if (journal === null) return ok('journal', 'none yet');
    const verdict = integrityOf(journal);
    if (verdict !== 'ok') return failure('journal', `${home.journal} is damaged: ${verdict}`, fix);
    const { blobs } = journal;
    const named = blobsNamedIn(journal);
    const lost = named.filter((blob) => !blobs.isWhole(blob));
    if (lost[0]) {
      const detail = `${lost.length} of ${named.length} blobs are missing or damaged, such as ${lost[0].blob} of ${lost[0].turn}.`;
      return failure('journal', detail, `Copy them from a backup into ${home.blobs}. Other turns are not affected.`);
    }
    const turns = countTurns(journal);
    return ok('journal', `intact (turns: ${turns}, blobs: ${named.length})`);
  } catch (error) {
    if (error instanceof Refusal) return failure('journal', error.message, 'Upgrade Turnkeep.');
    const detail = `${home.journal} cannot be read: ${messageOf(error)}`;
    // A backup is older than the journal, so only damage that SQLite has seen is a reason to restore one.
    if (isDamage(error)) return failure('journal', detail, fix);
    return failure(
      'journal',
      detail,
      'That is no sign of damage, so leave the file as it is. Mend the disk or the permissions, and look again.',
    );
  } finally {
    journal?.close();
  }
}

/** For a config that could be read. */
export function configCheck(home: Home, settings: Settings, journalCheck: Check): Check {
  if (standInFor(home) !== null) {
    const { detail, fix } = vanishedConfig(home);
    return warning('config', `${detail} The last good one stays in use until turnkeep down.`, fix);
  }
  if (settings.host !== null && journalCheck.state === 'ok') {
    const journal = readJournal(home);
    journal?.close();
    if (journal && journal.host !== settings.host) {
      return warning(
        'config',
        `host is ${settings.host}, but this home's host keeps its first name, ${journal.host}.`,
        `Use the task queue ${taskQueueOf(journal.host)}, and correct or remove host in turnkeep.yaml. Only a new home can take a new name.`,
      );
    }
  }
  return ok('config', `agents: ${settings.agents.size}, sources: ${settings.sources.size}`);
}

export function notifyChecks({ notify }: Settings): Check[] {
  if (notify?.[0] === undefined) return [];
  const program = findProgram(notify[0]);
  if (program !== null) return [ok('notify', program)];
  return [
    warning(
      'notify',
      `There is no program to run at ${notify[0]}.`,
      'Install it, or correct notify in turnkeep.yaml. It is a list: the program, then each argument.',
    ),
  ];
}
