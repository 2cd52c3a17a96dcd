import { say } from '../../testkit';
import { turnkeep } from '../support/command';
import { startHost } from '../support/host';
import { turnsOn } from './arms';
import type { Row } from './meters';
import { interleaved } from './peers';

export async function largeAnswers(): Promise<Row[]> {
  const host = await startHost({ script: ({ lastText }) => say('word '.repeat(Number(lastText) / 5)) });
  try {
    for (let n = 0; n < 10; n++) await turnsOn(host, `large${n}`)('10000000');
    const since = new Date().toISOString();
    for (let n = 0; n < 10; n++) await turnsOn(host, `small${n}`)('10');
    const ls = (args: string[]) => () => turnkeep(host, ['ls', ...args]);
    const [large, small] = await interleaved([ls([]), ls(['--since', since])], { warmUp: 2, rounds: 20 });
    return [
      {
        measure: '`ls` with ten more rows, whose answers have 10 MB each',
        result: `**${(large / small).toFixed(2)} ×**: ${large.toFixed(0)} against ${small.toFixed(0)} ms`,
        target: 'no dearer: at most 1.1 ×',
        met: large <= 1.1 * small,
      },
    ];
  } finally {
    await host.close();
  }
}
