/** Serves a home's journal, read-only, to one command while no host runs. Reading must not set waiting turns going. */
import '../contract/code-cache';
import { randomBytes } from 'node:crypto';
import { journalReader } from '../activities/journal/reading/reader';
import type { HostStatus, Reader } from '../contract/host-api';
import { homeAt } from '../contract/home';
import { checkTypedName } from '../contract/names';
import { messageOf, Refusal } from '../contract/refusal';
import type { Settings } from '../contract/settings';
import { readSettings } from './config';
import { standInFor, vanishedConfig } from './config/last-good';
import { parseSettings } from './config/settings-file';
import { serveReader } from './api/http';
import { diffRoutes } from './api/http/review-routes';
import { GitSnapshots } from '../activities/snapshots/git-snapshots';
import { withStall } from './api/stalled';
import { problemsOf } from './health';
import { explained, unwritableHome } from './home/disk';
import { readJournal } from './home/read-journal';
import { detachedPids } from './home/detached-processes';
import { failAndExit, tellParent } from './home/parent-process';
import { hostSettings } from '../activities/journal/host-settings';

function noTurn(turn: string): never {
  checkTypedName(turn);
  throw new Refusal('not_found', `There is no turn ${turn}: nothing has been sent to this home yet.`);
}

const EMPTY: Reader = {
  resolve: noTurn,
  conversationsLike: () => [],
  show: noTurn,
  journal: noTurn,
  log: noTurn,
  eventsAfter: noTurn,
  list: () => [],
};

async function main(): Promise<void> {
  const home = homeAt();
  let settings: Settings;
  let configError: string | null = null;
  try {
    const standIn = standInFor(home);
    settings = standIn === null ? readSettings(home) : parseSettings(home, standIn);
    if (standIn !== null) configError = Object.values(vanishedConfig(home)).join(' ');
  } catch (error) {
    settings = parseSettings(home, '');
    configError = messageOf(error);
  }
  const journal = readJournal(home);
  const token = randomBytes(24).toString('hex');
  const stall = unwritableHome(home);
  const reader = journal
    ? journalReader(
        journal,
        () => hostSettings(settings, home),
        () => null,
      )
    : EMPTY;
  const { url } = await serveReader({
    reader: withStall(reader, () => stall),
    token,
    routes: journal
      ? diffRoutes({
          journal,
          git: new GitSnapshots(
            home,
            () => settings,
            () => process.env,
            true,
          ),
        })
      : [],
    explain: (error) => explained(error, home),
  });
  const pids = detachedPids(home);
  const status: HostStatus = {
    host: { pid: null, name: journal?.host ?? null, url: null },
    codex: { pid: pids.codex, version: null },
    temporal: { pid: pids.temporal, address: null, namespace: null, ui: null },
    sources: [],
    configError,
    problems: problemsOf(home, process.env, stall),
  };
  process.on('disconnect', () => process.exit(0));
  if (!process.connected) process.exit(0);
  await tellParent({ type: 'ready', url, token, status });
}

main().catch(failAndExit);
