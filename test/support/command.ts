import { execFile } from 'node:child_process';
import { packageFile } from '../../contract/home';
import type { TestHost } from '../../testkit';

export const CLI = packageFile('dist/client/cli/main.js');

/** Runs the built `turnkeep` command on a host's home. */
export function turnkeep(host: TestHost, args: string[], env: NodeJS.ProcessEnv = {}) {
  return node([CLI, ...args], host, env);
}

export function node(args: string[], host: TestHost, env: NodeJS.ProcessEnv = {}) {
  const options = { env: { ...host.env, ...env }, cwd: host.workspace('shell'), timeout: 110_000 };
  return new Promise<{ code: unknown; stdout: string; stderr: string }>((resolve) =>
    execFile(process.execPath, args, options, (error, stdout, stderr) =>
      resolve({ code: error ? (error.signal ?? error.code) : 0, stdout, stderr }),
    ),
  );
}

/** The checks of `turnkeep doctor` by name, and its exit code. */
export async function doctor(host: TestHost, env?: NodeJS.ProcessEnv) {
  const { code, stdout } = await turnkeep(host, ['doctor', '--json'], env);
  return { code, stdout, ...Object.fromEntries(JSON.parse(stdout).checks.map((check) => [check.name, check])) };
}
