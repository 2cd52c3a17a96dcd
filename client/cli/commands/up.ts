import { homeAt } from '../../../contract/home';
import { Refusal } from '../../../contract/refusal';
import { outcomeOf, spawnHost } from '../../host-program';
import { findHost } from '../../local-host';
import { standFor } from '../attached';
import { EXIT } from '../exit-codes';
import { connect, progress } from '../host-access';
import { tell } from '../output/terminal';
import { printStatus } from './status';

export async function run({
  detach,
  install,
  json,
}: {
  detach?: boolean;
  install?: boolean;
  json?: boolean;
}): Promise<number> {
  if (install) return (await import('./up-install.js')).install(json);
  if (detach) {
    printStatus((await connect()).status, json);
    return EXIT.ok;
  }
  const home = homeAt();
  const child = spawnHost(home, [], { stdio: ['ignore', 'inherit', 'inherit', 'ipc'] });
  const exit = standFor(child);
  const outcome = await outcomeOf(child, progress);
  if (child.connected) child.disconnect();
  if (outcome.type === 'taken') {
    throw new Refusal('conflict', `A host is already running in ${home.dir}. To end it: turnkeep down`);
  }
  const found = outcome.type === 'ready' ? await findHost(home) : null;
  if (found) {
    printStatus(found.status, json);
    tell(
      'Ctrl-C ends the host, and leaves Codex and Temporal running for the next one. To end all: turnkeep down',
      'dim',
    );
  }
  return exit;
}
