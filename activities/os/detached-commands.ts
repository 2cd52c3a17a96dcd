/**
 * Commands that outlive the host. A shell around each keeps the end of its output and its exit code in a folder of its
 * own, so whichever host comes next can read how it went.
 */
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Home } from '../../contract/home';
import { replaceFile } from './files';
import { endProcess, markOf, processesWithEnv, readMark, spawnDetached } from './processes';

export const OUTPUT_BYTES = 16 * 1024;
/** Every process of a command has its id under this name. */
export const COMMAND_VARIABLE = 'TURNKEEP_COMMAND';
const POLL_MS = 25;
/** A daemon that has dropped its environment may hold the output open. */
const OUTPUT_PATIENCE_MS = 2000;

/** The script may hold secrets, so it leaves the disk before it runs. The exit code appears whole, or not at all. */
const AROUND = `exec 3<script && rm script &&
  { env "$@" <&3; echo $? >exit.new && mv exit.new exit; } 2>&1 | tail -c ${OUTPUT_BYTES} >output 3<&-`;

export class DetachedCommands {
  private readonly parent: string;

  constructor(home: Home) {
    this.parent = join(home.run, 'commands');
  }

  /** `program` gets the script on its input. */
  async start(id: string, program: string[], script: string, env: NodeJS.ProcessEnv): Promise<void> {
    replaceFile(this.file(id, 'script'), script);
    await spawnDetached('/bin/sh', ['-c', AROUND, 'turnkeep-command', `${COMMAND_VARIABLE}=${id}`, ...program], {
      env,
      cwd: join(this.parent, id),
      logFile: this.file(id, 'log'),
      markFile: this.file(id, 'mark'),
    });
  }

  /** Null if it still runs after that long. The exit code is null if it left none. */
  async wait(id: string, patienceMs: number): Promise<{ exitCode: number | null; output: Buffer } | null> {
    const isOver = (): boolean => !this.isAlive(id) || existsSync(this.file(id, 'exit'));
    if (!(await comesTrue(isOver, patienceMs))) return null;
    await this.kill(id);
    const around = (await comesTrue(() => !this.isAlive(id), OUTPUT_PATIENCE_MS))
      ? null
      : readMark(this.file(id, 'mark'));
    if (around) process.kill(-around.pid, 'SIGKILL');
    const read = (name: string): Buffer =>
      existsSync(this.file(id, name)) ? readFileSync(this.file(id, name)) : Buffer.alloc(0);
    const exit = read('exit').toString();
    return { exitCode: /^\d+\n$/.test(exit) ? Number(exit) : null, output: read('output') };
  }

  /** The shell around it stays, and records that. */
  async kill(id: string): Promise<void> {
    for (;;) {
      const marks = (await processesWithEnv(COMMAND_VARIABLE, id)).flatMap(({ pid }) => markOf(pid) ?? []);
      if (marks.length === 0) return;
      // The oldest first, or a shell could go on to its next line, and exit with 0.
      await Promise.all(
        marks
          .sort((a, b) => startOf(a.started) - startOf(b.started) || a.pid - b.pid)
          .map((mark) => endProcess(mark, { graceMs: 0 })),
      );
    }
  }

  async killAll(): Promise<void> {
    for (const id of existsSync(this.parent) ? readdirSync(this.parent) : []) {
      await this.kill(id);
      await this.wait(id, OUTPUT_PATIENCE_MS);
    }
  }

  forget(id: string): void {
    rmSync(join(this.parent, id), { recursive: true, force: true });
  }

  private isAlive(id: string): boolean {
    return readMark(this.file(id, 'mark')) !== null;
  }

  private file(id: string, name: string): string {
    return join(this.parent, id, name);
  }
}

function startOf(started: string): number {
  return Number(started.split('/').at(-1)) || 0;
}

async function comesTrue(isTrue: () => boolean, patienceMs: number): Promise<boolean> {
  const deadline = performance.now() + patienceMs;
  while (!isTrue()) {
    if (performance.now() >= deadline) return false;
    await sleep(POLL_MS);
  }
  return true;
}
