import { createInterface } from 'node:readline';
import { oneLine, tell } from './output/terminal';

/** Null if the input ends. Only a plain yes or no counts: a stray Enter, typed earlier, must decide nothing. */
export async function yesOrNo(about: string, question: string, signal?: AbortSignal): Promise<boolean | null> {
  if (process.stdin.readableEnded) return null;
  tell(about, 'yellow');
  const ask = (): boolean => process.stderr.write(`${oneLine(question)} [y/n] `);
  const lines = createInterface({ input: process.stdin, terminal: false, signal });
  try {
    ask();
    for await (const line of lines) {
      if (/^\s*(y|yes|n|no)\s*$/i.test(line)) return /y/i.test(line);
      ask();
    }
    tell('');
    return null;
  } finally {
    lines.close();
  }
}
