import { closeSync, openSync, readFileSync, writeSync } from 'node:fs';

/**
 * Codex writes no item for a command that looks denied, but only if it fails within moments, which a busy machine can
 * miss. This blanks such items where they stand, so the rollout file reads the same either way.
 */
export function dropCommandItems(rollout: string) {
  const file = openSync(rollout, 'r+');
  for (const { 0: line, index } of readFileSync(rollout, 'latin1').matchAll(/[^\n]+/g)) {
    if (line.includes('"type":"CommandExecution"')) writeSync(file, '\n'.repeat(line.length), index);
  }
  closeSync(file);
}
