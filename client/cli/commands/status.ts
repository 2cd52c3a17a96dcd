import type { HostStatus } from '../../../contract/host-api';
import { homeAt } from '../../../contract/home';
import { EXIT } from '../exit-codes';
import { leftRunningOf, reading } from '../host-access';
import { span } from '../output/wording';
import { inert, oneLine, paint, print, printJson } from '../output/terminal';

export async function run({ json }: { json?: boolean }): Promise<number> {
  const [status, leftRunning] = await reading(async (source) => [source.status, await leftRunningOf(source)] as const);
  if (json) printJson({ ...status, leftRunning });
  else {
    printStatus(status, false);
    for (const { turn, command, pid, since } of leftRunning)
      print(
        paint('Running'.padEnd(10), 'dim') +
          oneLine(`${command ?? 'a command'} (pid ${pid}), left by ${turn} ${span(since, null)} ago`),
      );
    if (leftRunning.length > 0) print(`${' '.repeat(10)}To end what a turn left running: turnkeep stop TURN`);
  }
  return EXIT.ok;
}

export function printStatus(status: HostStatus, json: boolean | undefined): void {
  if (json) {
    printJson(status);
    return;
  }
  const { host, codex, temporal, sources, configError } = status;
  const life = (pid: number | null): string => (pid === null ? 'not running' : `running (pid ${pid})`);
  const isOutside = temporal.pid === null && host.pid !== null && temporal.address !== null;
  const rows: Record<string, (string | null)[]> = {
    Home: [homeAt().dir],
    Host: [life(host.pid), host.name, host.url],
    Codex: [life(codex.pid), codex.version],
    Temporal: [
      isOutside ? null : life(temporal.pid),
      temporal.address,
      temporal.namespace && `namespace ${temporal.namespace}`,
    ],
    UI: [temporal.ui],
  };
  for (const [name, facts] of Object.entries(rows)) {
    if (facts.some(Boolean)) print(paint(name.padEnd(10), 'dim') + oneLine(facts.filter(Boolean).join(', ')));
  }
  for (const { name, type, connected, error, strangers } of sources) {
    const state = connected ? 'connected' : (error ?? 'connecting');
    const turnedAway = strangers.length > 0 ? `; not allowed: ${strangers.join(', ')}` : '';
    print(paint('Source'.padEnd(10), 'dim') + oneLine(`${name} (${type}), ${state}${turnedAway}`));
  }
  for (const { detail, next } of status.problems ?? []) {
    print(paint('Problem'.padEnd(10), 'dim') + paint(oneLine(detail), 'yellow'), ' '.repeat(10) + oneLine(next));
  }
  if (configError !== null) print(paint('Config'.padEnd(10), 'dim') + paint(inert(configError), 'yellow'));
}
