import { z } from 'zod';
import { CodexError, type Connection } from './connection';
import { Obstructed } from '../../runs/obstructed';

/** How Codex words a failure of the sandbox itself, wherever it meets one. */
export const SANDBOX_FAULT = /bwrap|bubblewrap|sandbox-exec|sandbox helper|sandbox (error|denied)/i;

const proven = new WeakSet<Connection>();

/** Without a sandbox Codex would call the model, and then fail each of its commands. One success counts for a Codex. */
export async function requireSandbox(connection: Connection, { afresh = false } = {}): Promise<void> {
  if (afresh) proven.delete(connection);
  if (proven.has(connection)) return;
  const fault = await sandboxFault(connection);
  if (fault !== null) throw new Obstructed('sandbox', fault);
  proven.add(connection);
}

async function sandboxFault(connection: Connection): Promise<string | null> {
  try {
    const schema = z.object({ exitCode: z.number(), stderr: z.string() });
    const { exitCode, stderr } = await connection.call('command/exec', schema, {
      command: ['/bin/sh', '-c', ':'],
      cwd: '/',
      permissionProfile: ':read-only',
    });
    return exitCode === 0 ? null : stderr.trim() || `A command in it ended with exit code ${exitCode}.`;
  } catch (error) {
    if (!(error instanceof CodexError)) throw error;
    // A broken config, or one that forbids this profile, says nothing about the sandbox.
    return SANDBOX_FAULT.test(error.message) ? error.message : null;
  }
}
