import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { homeAt } from '../../../contract/home';
import { findHost } from '../../local-host';
import { definitionOf } from '../../service/definition';
import { launchdAgent } from '../../service/launchd';
import { systemdUnit } from '../../service/systemd';
import { EXIT } from '../exit-codes';
import { inert, print, printJson, tell } from '../output/terminal';

export async function install(json: boolean | undefined): Promise<number> {
  const home = homeAt();
  const definition = definitionOf(home, process.env);
  const { path, text, enable, start, hints } = (process.platform === 'darwin' ? launchdAgent : systemdUnit)(definition);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text, { mode: 0o600 });

  const wasUp = (await findHost(home)) !== null;
  for (const [program = '', ...args] of wasUp ? enable : [...enable, ...start]) {
    const { status, error, stderr } = spawnSync(program, args, { encoding: 'utf8' });
    if (status === 0) continue;
    tell(`Wrote ${path}, but "${program} ${args.join(' ')}" failed: ${error?.message ?? stderr.trim()}`, 'red');
    tell('Run this again in a login session. Where there is no service manager, use: turnkeep up --detach');
    return EXIT.otherEnding;
  }
  if (json) printJson({ service: definition.name, file: path, started: !wasUp });
  else print(inert(`Installed ${path}. The host starts at each login, and again after a crash.`));
  if (wasUp) {
    tell(
      'A host is up already. To have the service take over now: turnkeep down, then turnkeep up --install',
      'yellow',
    );
  }
  tell(
    [
      `A service does not see your shell's variables. Put the secrets of chats and Temporal in ${home.secrets}`,
      ...hints,
    ].join('\n'),
    'dim',
  );
  return EXIT.ok;
}
