import { closeSync, readdirSync, readFileSync } from 'node:fs';

const CLOSE_ON_EXEC = 0o2000000;
const FOLDER = '/proc/self/fdinfo';

/**
 * A script's `exec 200>lock` passes through Node, and the host, Codex and Temporal would hold that lock for good.
 * All that Node opens itself closes on exec, which tells the two apart. Only Linux shows the flag.
 */
export function closeInheritedFiles(): void {
  for (const descriptor of orNone(() => readdirSync(FOLDER)).map(Number)) {
    // The listing has its own descriptor in it, which is closed by now.
    const [, flags] = orNone(() => /^flags:\s*(\d+)/m.exec(readFileSync(`${FOLDER}/${descriptor}`, 'utf8')) ?? []);
    if (descriptor > 3 && flags !== undefined && (parseInt(flags, 8) & CLOSE_ON_EXEC) === 0) closeSync(descriptor);
  }
}

function orNone(read: () => string[]): string[] {
  try {
    return read();
  } catch {
    return [];
  }
}
