import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Home } from '../../../contract/home';
import { Connection, type Launched } from './connection';
import { sharedFolder } from './home-mount';
import { FLAGS } from './server';

const PATIENCE_MS = 30_000;
/** Runs the program until its own input ends, which it also does when the process that started it is killed. */
const LIFELINE = 'exec 3<&0; (read -r _ <&3; kill -9 $$) >/dev/null 2>&1 & exec "$0" "$@" </dev/null 3<&-';

export interface ShortLived {
  /** The program, last, after any wrapper. */
  command: string[];
  env: NodeJS.ProcessEnv;
  home: Home;
  launched: Launched;
}

/** A Codex that is started and reached as a host's is, and lasts only while `use` does. */
export async function withShortLivedCodex<T>(
  { command, env, home, launched }: ShortLived,
  use: (connection: Connection) => Promise<T>,
): Promise<T> {
  const socket = join(sharedFolder(home), 'codex.sock');
  const codex = [...command.slice(-1), 'app-server', ...FLAGS, '--listen', `unix://${socket}`];
  const [program = '', ...args] = [...command.slice(0, -1), '/bin/sh', '-c', LIFELINE, ...codex];
  const child = spawn(program, args, { env, cwd: sharedFolder(home), stdio: ['pipe', 'ignore', 'pipe'] });
  await once(child, 'spawn');
  const exited = once(child, 'exit');
  let lastWords = `it gave no answer in ${PATIENCE_MS / 1000} s`;
  createInterface(child.stderr).on('line', (line) => (lastWords = line.trim() || lastWords));

  let connection: Connection | null = null;
  try {
    const deadline = Date.now() + PATIENCE_MS;
    while (connection === null) {
      const hasEnded = child.exitCode !== null || child.signalCode !== null;
      await sleep(15);
      if (hasEnded || Date.now() > deadline) throw new Error(lastWords);
      connection = await Connection.open(socket, 'short-lived', () => PATIENCE_MS, launched).catch(() => null);
    }
    return await use(connection);
  } finally {
    connection?.close();
    child.stdin.destroy();
    await exited;
    child.stderr.destroy();
  }
}
