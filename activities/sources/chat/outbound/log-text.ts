import { logPage } from '../../../journal/log/pages';
import type { Journal } from '../../../journal/store/journal';

/** A turn's log, page by page. Whatever the agent or a command wrote is indented, so it cannot pass for a line of the log. */
export function* logText(journal: Journal, turn: string): Generator<Buffer> {
  const indented = (words: string | null): string =>
    words?.trim() ? `${words.trimEnd().replace(/^/gm, '    ')}\n` : '';
  for (let page = logPage(journal, turn); ; page = logPage(journal, turn, page.cursor)) {
    const lines = page.entries.map(({ at, kind, text, output, outcome, exitCode }) => {
      const head = [kind.replace('_', ' '), outcome, exitCode !== null && `exit ${exitCode}`]
        .filter(Boolean)
        .join(', ');
      return `${at.slice(0, 19)}Z  ${head}\n${indented(text)}${indented(output)}`;
    });
    yield Buffer.from(lines.join(''));
    if (!page.more) return;
  }
}
