/** Text as one word of a shell command. */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

const SHELL_CALL = /^\S*\/(?:ba|z)?sh -l?c ([^]+)$/;
/** A piece of one shell word: in single quotes, in double quotes, or bare. */
const WORD_PIECE = /'([^']*)'|"([^"\\]*(?:\\[^][^"\\]*)*)"|([^\s'"\\]+)/gy;

/** Codex wraps each command in a call of the shell, which is noise to a reader. Any other form is left as it is. */
export function bareCommand(command: string): string {
  const word = SHELL_CALL.exec(command)?.[1];
  if (word === undefined) return command;
  const pieces = [...word.matchAll(WORD_PIECE)];
  if (pieces.map(([whole]) => whole).join('') !== word) return command;
  return pieces.map(([, single, double, bare]) => single ?? bare ?? double?.replace(/\\([$`"\\])/g, '$1')).join('');
}
