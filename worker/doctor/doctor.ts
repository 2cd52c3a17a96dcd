import { pino } from 'pino';
import { codexHome } from '../../activities/codex/server/login';
import type { Check } from '../../contract/checkup';
import type { Home } from '../../contract/home';
import { messageOf } from '../../contract/refusal';
import { Config } from '../config';
import { wayRoundTheSandbox } from '../config/trust';
import { bindingAdvice, hasBinding } from '../home/sqlite-binding';
import { failure, warning } from './check';
import { codexChecks } from './codex-checks';
import { codexDiskCheck, configCheck, diskCheck, gitCheck, journalCheck, nodeCheck, notifyChecks } from './home-checks';
import { listenChecks } from './listen-check';
import { sourceCheck } from './source-check';
import { temporalChecks } from './temporal-checks';

/** Starts no host and no turn, and changes nothing in the home. */
export async function examine(home: Home): Promise<Check[]> {
  if (!hasBinding()) {
    const { detail, fix } = bindingAdvice();
    return [nodeCheck(), failure('sqlite', detail, fix)];
  }
  const journal = journalCheck(home);
  const checks = [
    nodeCheck(),
    gitCheck(),
    ...(await attempt('disk', 'Set TURNKEEP_HOME to a folder that you may write to.', () => [diskCheck(home)])),
    journal,
  ];
  let config: Config;
  try {
    config = Config.open(home, pino({ enabled: false }));
  } catch (error) {
    const fix = 'Correct that, and run turnkeep doctor again for the checks that need the config.';
    return [...checks, failure('config', messageOf(error), fix)];
  }
  config.close();
  const { settings } = config;
  const danger = wayRoundTheSandbox(settings);
  const codexDisk = await attempt('codex disk', 'Set CODEX_HOME to a folder that you may write to.', () => [
    codexDiskCheck(codexHome(config.childEnv())),
  ]);
  const rest = await Promise.all([
    attempt('temporal', 'Correct that setting.', () => temporalChecks(home, config)),
    listenChecks(home, settings),
    Promise.resolve(codexDisk),
    // What Codex says on a disk that it cannot write would point elsewhere.
    codexDisk.some(({ state }) => state === 'failure') ? [] : codexChecks(home, settings, config.childEnv()),
    Promise.resolve([...notifyChecks(settings), ...(danger ? [warning('network', danger.detail, danger.fix)] : [])]),
    ...[...settings.sources].map(([name, source]) => sourceCheck(`source ${name}`, source, home, config)),
  ]);
  return [...checks, configCheck(home, settings, journal), ...rest.flat()];
}

async function attempt(name: string, fix: string, check: () => Check[] | Promise<Check[]>): Promise<Check[]> {
  try {
    return await check();
  } catch (error) {
    return [failure(name, messageOf(error), fix)];
  }
}
