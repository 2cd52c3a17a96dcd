import { writeFileSync } from 'node:fs';
import { codexProgram } from '../../../activities/codex/server/program';

/** Writes a program that is the real Codex, in namespaces of its own in which `prepare` has run. The machine is untouched. */
export function writeConfinedCodex(file: string, prepare: string): string {
  writeFileSync(`${file}.sh`, `set -e\n${prepare}\nexec '${codexProgram(null)}' "$@"\n`);
  writeFileSync(file, `#!/bin/sh\nexec unshare --user --map-root-user --mount sh '${file}.sh' "$@"\n`, { mode: 0o755 });
  return file;
}
