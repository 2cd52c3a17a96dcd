import { execFile } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { codexProgram } from '../activities/codex/server/program';

let catalog: Promise<string> | undefined;

/** The model catalog that ships inside Codex, as JSON text. The scripted backend serves it as its own. */
export function bundledModels(): Promise<string> {
  return (catalog ??= read());
}

async function read(): Promise<string> {
  const home = await mkdtemp(join(tmpdir(), 'turnkeep-models-'));
  try {
    const options = { env: { CODEX_HOME: home }, maxBuffer: 2 ** 26 };
    return (await promisify(execFile)(codexProgram(null), ['debug', 'models', '--bundled'], options)).stdout;
  } finally {
    await rm(home, { recursive: true, force: true });
  }
}
