const SHOWN = 5;

/** The first few of some paths, for a sentence. */
export function listed(paths: string[]): string {
  const shown = paths.slice(0, SHOWN).map((path) => path.slice(0, 100).toWellFormed());
  return shown.join(', ') + (paths.length > SHOWN ? ` and ${paths.length - SHOWN} more` : '');
}
