import { spawn } from 'node:child_process';
import { shellWord } from '../../../contract/shell-words';
import { Conversation } from '../../conversation';
import { standFor } from '../attached';
import { EXIT } from '../exit-codes';
import { connect, resolve } from '../host-access';
import { inert, print, printJson, tell } from '../output/terminal';

export async function run(name: string, { json }: { json?: boolean }): Promise<number> {
  const { conversation } = await resolve(name);
  const opened = await new Conversation((await connect()).connection, conversation).open();
  const { program, thread, workspace, codexHome } = opened;
  // Codex's shared background server would hold the thread for another minute after the person has left.
  const args = ['resume', '--no-daemon', '--cd', workspace, thread];
  if (json) printJson(opened);
  else if (process.stdin.isTTY && process.stdout.isTTY) {
    tell(`Turns sent to ${conversation} wait until you leave Codex.`, 'dim');
    return standFor(
      spawn(program, args, { cwd: workspace, stdio: 'inherit', env: { ...process.env, CODEX_HOME: codexHome } }),
    );
  } else {
    tell('This is no terminal, so here is the command that opens the thread:', 'dim');
    print(inert(`CODEX_HOME=${[codexHome, program, ...args].map(shellWord).join(' ')}`));
  }
  return EXIT.ok;
}
