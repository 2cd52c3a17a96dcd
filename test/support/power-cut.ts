import { endProcess, markOf, processesWithEnv } from '../../activities/os/processes';
import type { TestHost } from '../../testkit';
import { newBootId } from './namespace';

/**
 * Kills the host, Codex, Temporal and all that Codex started, and changes the boot id. Files keep what was written:
 * cut their tails, then call `up`. For a test in a namespace of its own.
 */
export async function cutPower(host: TestHost) {
  await host.kill('host', 'codex', 'temporal');
  await finishPowerCut(host);
}

/** The rest of it, once a fault point has killed those three. */
export async function finishPowerCut(host: TestHost) {
  for (let left; (left = await marksUnder(host)).length > 0;)
    await Promise.all(left.map((mark) => endProcess(mark, { graceMs: 0 })));
  newBootId();
}

/** No other process has this throwaway folder for its `CODEX_HOME`. */
async function marksUnder({ codexHome }: TestHost) {
  return (await processesWithEnv('CODEX_HOME', codexHome)).flatMap(({ pid }) => markOf(pid) ?? []);
}
