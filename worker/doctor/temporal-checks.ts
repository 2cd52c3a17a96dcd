import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { Connection } from '@temporalio/client';
import { readMark } from '../../activities/os/processes';
import type { Check } from '../../contract/checkup';
import type { Home } from '../../contract/home';
import { messageOf } from '../../contract/refusal';
import type { Config } from '../config';
import { setAsideNotice } from '../temporal/server/database';
import { embeddedFiles, lastPorts } from '../temporal/server/embedded';
import { installedTemporal } from '../temporal/server/find-program';
import { isFree, LOOPBACK } from '../temporal/server/ports';
import { missingSearchAttributes } from '../temporal/server/search-attributes';
import { type ConnectionOptions, type EmbeddedTarget, readTarget } from '../temporal/server/target';
import { failure, ok, warning } from './check';

const TIMEOUT_MS = 5000;

export async function temporalChecks(home: Home, config: Config): Promise<Check[]> {
  const notice = setAsideNotice(home);
  const checks = await targetChecks(home, config);
  return notice ? [...checks, warning('temporal database', notice.detail, notice.next)] : checks;
}

async function targetChecks(home: Home, config: Config): Promise<Check[]> {
  const target = readTarget(home, (name) => config.secret(name));
  if (target.kind === 'outside') {
    const fix = `Check the address, namespace, TLS and API key in ${home.temporalConfig} and the TEMPORAL_ variables.`;
    return serverChecks(target.options, target.namespace, fix);
  }
  const files = embeddedFiles(home);
  const ports = readMark(files.mark) && lastPorts(home);
  if (!ports) return [await idleCheck(home, target, config.settings.programs.temporal)];
  const fix = `A host replaces it if it stays silent, and no turn is lost. If none is up: turnkeep up --detach. See ${files.log}.`;
  return serverChecks({ address: `${LOOPBACK}:${ports.port}`, tls: false }, ports.namespace, fix);
}

async function idleCheck(home: Home, { port, uiPort }: EmbeddedTarget, configured: string | null): Promise<Check> {
  for (const fixed of [port, uiPort]) {
    if (fixed === null || (await isFree(fixed))) continue;
    return failure(
      'temporal',
      `Port ${fixed} is in use.`,
      `End the program that has it, or change it in ${home.temporalConfig}.`,
    );
  }
  const program = installedTemporal(configured);
  if (program !== null) {
    return promisify(execFile)(program, ['--version'], { timeout: 60_000 }).then(
      () => ok('temporal', `embedded, starts with the host (${program})`),
      (error: unknown) =>
        failure(
          'temporal',
          `${program} does not run: ${messageOf(error)}`,
          'Replace it, or name another as programs.temporal in turnkeep.yaml.',
        ),
    );
  }
  return warning(
    'temporal',
    'The temporal program is not here yet.',
    'The first turn downloads it. To choose your own, put it on PATH.',
  );
}

async function serverChecks(options: ConnectionOptions, namespace: string, fix: string): Promise<Check[]> {
  const where = `${options.address}, namespace ${namespace}`;
  const connection = Connection.lazy({ ...options, interceptors: [] });
  try {
    const missing = await connection.withDeadline(Date.now() + TIMEOUT_MS, async () => {
      await connection.workflowService.describeNamespace({ namespace });
      return missingSearchAttributes(connection, namespace);
    });
    return [
      ok('temporal', where),
      missing.length === 0
        ? ok('search attributes', 'registered')
        : warning(
            'search attributes',
            "Not all are registered. Turns run, but Temporal's UI cannot filter them by these.",
            `A host that may do so registers them as it starts. Otherwise ask for these, of type Keyword, in the namespace ${namespace}, and restart the host: ${missing.join(', ')}`,
          ),
    ];
  } catch (error) {
    return [failure('temporal', `${where}: ${messageOf(error)}`, fix)];
  } finally {
    await connection.close();
  }
}
