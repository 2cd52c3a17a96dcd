/** Runs a check or a set-up under `codex sandbox`, with all the limits of a run of its turn. */
import type { Home } from '../../contract/home';
import type { Settings } from '../../contract/settings';
import { shellWord } from '../../contract/shell-words';
import type { CommandRequest, Shell } from '../commands/shell';
import type { CommandResult } from '../journal/jobs/commands';
import { COMMAND_VARIABLE, DetachedCommands, OUTPUT_BYTES } from '../os/detached-commands';
import { accessOf } from '../runs/kinds';
import { requireDisk } from './server/disks';
import { mountCommand } from './server/home-mount';
import { codexDown, obstructedIfRefused } from './server/obstacles';
import { codexProgram } from './server/program';
import { requireSandbox } from './server/sandbox-probe';
import { type CodexServer, readLaunch } from './server/server';
import { FULL_ACCESS } from './thread/permissions';
import { exportsOf, sandboxFlags } from './thread/sandbox-command';
import { setupOf, workspaceOf } from './thread/setup';

/** A failure of the sandbox itself exits with 1, as a failing test does. Only this line tells the two apart. */
const BEGAN = '[the command begins]\n';
/** How a shell reports SIGHUP, SIGINT, SIGKILL and SIGTERM, which come from outside. */
const KILLED = [129, 130, 137, 143];

interface Dependencies {
  server: CodexServer;
  home: Home;
  settings: () => Settings;
  childEnv: () => NodeJS.ProcessEnv;
}

export class SandboxShell implements Shell {
  private readonly commands: DetachedCommands;

  constructor(private readonly deps: Dependencies) {
    this.commands = new DetachedCommands(deps.home);
  }

  async prepare({
    turn,
    conversation,
    agent,
    command,
    folder,
  }: CommandRequest): Promise<(id: string) => Promise<void>> {
    const { server, home, settings, childEnv } = this.deps;
    requireDisk(home.dir);
    const cwd = workspaceOf(home, conversation);
    const connection = await server.fitFor(await server.connect().catch(codexDown), agent, [
      cwd,
      conversation.worktreeOf ?? cwd,
    ]);
    const setup = await setupOf(connection, home, conversation, agent, accessOf('continue', turn)).catch(
      obstructedIfRefused,
    );
    const isSandboxed = setup.permissions.run.permissions !== FULL_ACCESS;
    if (isSandboxed) await requireSandbox(connection).catch(obstructedIfRefused);
    // The profile leaves the home to the mount where Codex has one, so this must have it too.
    const shown = connection.launched.isMounted ? (readLaunch(home)?.shown ?? {}) : null;
    const program = [
      ...(shown ? mountCommand(home, shown) : []),
      ...(isSandboxed ? [codexProgram(settings().programs.codex), 'sandbox', ...sandboxFlags(setup), '--'] : []),
      ...['/bin/sh', '-s'],
    ];
    const script = (id: string): string =>
      [
        `cd ${shellWord(folder ?? cwd)} || exit`,
        'shell=$(command -v bash || echo /bin/sh)',
        `${exportsOf(agent)}export ${COMMAND_VARIABLE}=${shellWord(id)}`,
        `printf %s ${shellWord(BEGAN)}`,
        // This shell stays, so that some process has the id even if the command drops its environment.
        `"$shell" -c -- ${shellWord(command)} </dev/null; exit $?\n`,
      ].join('\n');
    return (id) => this.commands.start(id, program, script(id), childEnv());
  }

  async wait(id: string, patienceMs: number): Promise<CommandResult | null> {
    const ended = await this.commands.wait(id, patienceMs);
    if (ended === null) return null;
    const { exitCode } = ended;
    const text = ended.output.toString();
    const start = text.indexOf(BEGAN);
    const output = start < 0 ? text : text.slice(start + BEGAN.length);
    if (exitCode === null || KILLED.includes(exitCode)) return { outcome: 'killed', exitCode: null, output };
    const hasBegun = start >= 0 || ended.output.length === OUTPUT_BYTES || text === '';
    return hasBegun ? { outcome: 'exited', exitCode, output } : { outcome: 'unstartable', exitCode: null, output };
  }

  kill(id: string): Promise<void> {
    return this.commands.kill(id);
  }

  forget(id: string): void {
    this.commands.forget(id);
  }
}
