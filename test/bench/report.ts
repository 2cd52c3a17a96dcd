import { splitAnswer } from '../../activities/answer/report';
import { ReportFilter } from '../../activities/answer/report-filter';

const fill = (piece: string, length: number): string => piece.repeat(Math.ceil(length / piece.length));

/** Plain prose, and the answers that would make a scanner that looks back quadratic. */
const ANSWERS: ((length: number) => string)[] = [
  (length) => `${fill('Plain prose. ', length)}<turnkeep>{}</turnkeep>`,
  (length) => `${fill('<turnkeep>', length)}</turnkeep>`,
  (length) => fill('<turnkeep>{}</turnkeep>', length),
  (length) => fill('```\n<turnkeep>\n', length),
  (length) => `${fill(' ', length)}<turnkeep>{}</turnkeep>`,
  (length) => `<turnkeep>{"handoffs":[{"to":"a","brief":"${fill('</turnkeep>\\"<turnkeep>', length)}"}]}</turnkeep>`,
];

/** The slowest of those answers at each size. The filter is fed one character at a time. */
export function measureReport(): { megabytes: number; parseMs: number; filterMs: number }[] {
  return [1, 10].map((megabytes) => {
    const answers = ANSWERS.map((make) => make(megabytes * 1e6));
    return { megabytes, parseMs: slowestMs(answers, splitAnswer), filterMs: slowestMs(answers, filterByCharacter) };
  });
}

function filterByCharacter(answer: string): void {
  const filter = new ReportFilter();
  for (const character of answer) filter.push(character);
  filter.end();
}

function slowestMs(answers: string[], read: (answer: string) => unknown): number {
  const times = answers.map((answer) => {
    const start = performance.now();
    read(answer);
    return performance.now() - start;
  });
  return Math.round(Math.max(...times));
}
