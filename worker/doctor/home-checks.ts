import { accessSync, constants, existsSync, statfsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { Journal } from '../../activities/journal/store/journal';
import { findProgram } from '../../activities/os/processes';
import type { Check } from '../../contract/checkup';
import type { Home } from '../../contract/home';
import { messageOf, Refusal } from '../../contract/refusal';
import type { Settings } from '../../contract/settings';
import { taskQueueOf } from '../../contract/temporal';
import { failure, ok, warning } from './check';
import { integrityOf, blobsNamedIn } from '../../activities/journal/reading/integrity';
import { countTurns } from '../../activities/journal/reading/counts';

const MIB = 2 ** 20;
const LOW_MIB = 1024;
const FULL_MIB = 50;
const OLDEST_NODE = '20.18.1';

export function nodeCheck(): Check {
  const { node } = process.versions;
  if (node.localeCompare(OLDEST_NODE, 'en', { numeric: true }) >= 0) return ok('node', node);
  return failure('node', `${node} is too old.`, `Install Node ${OLDEST_NODE} or later.`);
}

export function diskCheck(home: Home): Check {
  let folder = home.dir;
  while (!existsSync(folder)) folder = dirname(folder);
  accessSync(folder, constants.W_OK);
  const { bavail, bsize } = statfsSync(folder);
  const freeMib = Math.floor((bavail * bsize) / MIB);
  if (freeMib < LOW_MIB) {
    const fix = 'Free some space. While the disk is full no turn is accepted, and none is lost.';
    return (freeMib < FULL_MIB ? failure : warning)('disk', `Only ${freeMib} MiB are free at ${folder}.`, fix);
  }
  if (folder === home.dir && (statSync(folder).mode & 0o077) !== 0) {
    return warning(
      'disk',
      `Other users may look into ${folder}, which holds your requests and answers.`,
      'Give it mode 700 with chmod.',
    );
  }
  return ok('disk', `${Math.floor(freeMib / 1024)} GiB free at ${folder}`);
}

export function journalCheck(home: Home): Check {
  if (!existsSync(home.journal)) return ok('journal', 'none yet');
  const fix = 'Run turnkeep down, keep a copy of the home folder, and restore your last backup.';
  let journal: Journal | undefined;
  try {
    journal = Journal.read(home);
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
    return failure('journal', `${home.journal} cannot be read: ${messageOf(error)}`, fix);
  } finally {
    journal?.close();
  }
}

/** For a config that could be read. */
export function configCheck(home: Home, settings: Settings, journalCheck: Check): Check {
  if (settings.host !== null && journalCheck.state === 'ok' && existsSync(home.journal)) {
    const journal = Journal.read(home);
    journal.close();
    if (journal.host !== settings.host) {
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
