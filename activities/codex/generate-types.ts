/** Part of the build: has the installed Codex write the types of its protocol to `generated/codex`, which git ignores. */
import { execFileSync } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { codexProgram } from './server/program';

const GENERATED = join(__dirname, '../../generated');
const TYPES = join(GENERATED, 'codex');
const STAMP = 'made-from.txt';

function generate(scratch: string, stamp: string): void {
  const out = join(scratch, 'types');
  const args = ['app-server', 'generate-ts', '--experimental', '--out', out];
  execFileSync(codexProgram(null), args, { env: { CODEX_HOME: scratch, HOME: scratch }, cwd: scratch, stdio: 'pipe' });
  // Where Codex takes any JSON, ours may hold numbers that keep their spelling, which its own type would refuse.
  writeFileSync(join(out, 'serde_json/JsonValue.ts'), 'export type JsonValue = unknown;\n');
  // `tsc` neither checks nor emits declarations, so they cost little time and stay out of the package.
  for (const file of readdirSync(out, { recursive: true, encoding: 'utf8' })) {
    if (file.endsWith('.ts')) renameSync(join(out, file), join(out, file.replace(/\.ts$/, '.d.ts')));
  }
  writeFileSync(join(out, STAMP), stamp);
  rmSync(TYPES, { recursive: true, force: true });
  renameSync(out, TYPES);
}

/** The types follow from Codex's version and from this file. */
const stamp = [require.resolve('@openai/codex/package.json'), __filename].map((file) => readFileSync(file)).join('');
if (!existsSync(join(TYPES, STAMP)) || readFileSync(join(TYPES, STAMP), 'utf8') !== stamp) {
  mkdirSync(GENERATED, { recursive: true });
  const scratch = mkdtempSync(join(GENERATED, 'scratch-'));
  try {
    generate(scratch, stamp);
  } finally {
    rmSync(scratch, { recursive: true });
  }
}
