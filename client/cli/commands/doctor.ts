import type { Check } from '../../../contract/checkup';
import { homeAt } from '../../../contract/home';
import { findHost, isAlive, readHostFile, type Found } from '../../local-host';
import { EXIT } from '../exit-codes';
import { progress } from '../host-access';
import { liveCheck } from '../live-check';
import { oneLine, paint, print, printJson, type Style } from '../output/terminal';
import { runUpkeep } from '../upkeep';

const STYLE_OF: Record<Check['state'], Style> = { ok: 'green', warning: 'yellow', failure: 'red' };

export async function run({ json, live }: { json?: boolean; live?: boolean }): Promise<number> {
  const found = await findHost(homeAt(), undefined, progress);
  const checks = [
    hostCheck(found),
    ...((await runUpkeep('doctor')) as Check[]).map((check) => asHostSeesIt(check, found)),
  ];
  if (live) checks.push(await liveCheck(checks));
  const ok = checks.every(({ state }) => state !== 'failure');
  if (json) printJson({ ok, checks });
  else {
    const width = Math.max(...checks.map(({ name }) => name.length)) + 2;
    for (const { name, state, detail, fix } of checks) {
      print(paint(state.padEnd(9), STYLE_OF[state]) + name.padEnd(width) + oneLine(detail));
      if (fix !== null) print(' '.repeat(9 + width) + paint(oneLine(fix), 'bold'));
    }
  }
  return ok ? EXIT.ok : EXIT.otherEnding;
}

/** Only the host holds a connection for a source's events, so only it knows whether one can be made. */
function asHostSeesIt(check: Check, found: Found | null): Check {
  const error = found?.status.sources.find(({ name }) => check.name === `source ${name}`)?.error;
  if (!error || check.state === 'failure') return check;
  return {
    ...check,
    state: 'failure',
    detail: error,
    fix: 'Check its secrets, and that no other program or webhook uses the bot.',
  };
}

function hostCheck(found: Found | null): Check {
  const home = homeAt();
  // The host may have another CODEX_HOME or Temporal than this command, and then only it can tell.
  const problem = found?.status.problems?.find(({ reason }) => reason !== 'temporal_reset');
  if (problem) return { name: 'host', state: 'failure', detail: problem.detail, fix: problem.next };
  if (found) return { name: 'host', state: 'ok', detail: `${found.status.host.name ?? ''} at ${found.url}`, fix: null };
  const file = readHostFile(home);
  if (file === null) return { name: 'host', state: 'ok', detail: 'down; ask and send start it', fix: null };
  if (isAlive(file.pid)) {
    const fix = `If process ${file.pid} is this home's host, continue it or end it. Its turns are kept. Then run: turnkeep up --detach`;
    return { name: 'host', state: 'failure', detail: `It has a process, but does not answer. See ${home.logs}.`, fix };
  }
  const detail = `It was not shut down, and does not answer. Its turns are kept. See ${home.logs}.`;
  return { name: 'host', state: 'warning', detail, fix: 'Run: turnkeep up --detach' };
}
