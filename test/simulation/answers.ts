/** What the simulated model writes at the end of a run. */
import type { RunMessage } from '../../activities/runs/runner';
import type { RunKind } from '../../contract/states';
import type { World } from './world';

export interface Answer {
  /** As the model wrote it, with its report block. */
  text: string;
  /** What the user should get of it. */
  prose: string | null;
  briefs: { to: string; brief: unknown }[];
  /** Of the command that its inventory shows. */
  exitCode?: number;
}

const block = (report: object) => `<turnkeep>${JSON.stringify(report)}</turnkeep>`;
const wellFormed = (purpose: string, context = '') => ({ purpose, context, acceptance: ['done'] });

export function composeAnswer(
  { dice, odds }: World,
  { kind, parts }: { kind: RunKind; parts: RunMessage['parts'] },
  nextNumber: () => number,
): Answer {
  if (kind === 'inspect') return { text: 'findings', prose: null, briefs: [] };
  if (kind === 'repair') {
    const asked = JSON.parse((parts[0] as { text: string }).text.split('\n').at(-1));
    const isFaithful = dice.chance(0.8);
    const handoffs = asked.map(({ to, original }) => ({
      to,
      brief: wellFormed(/brief \d+/.exec(original)[0], isFaithful ? original : 'something else'),
    }));
    return { text: block({ handoffs }), prose: null, briefs: [] };
  }
  const prose = `answer ${nextNumber()}`;
  const briefs = Array.from({ length: dice.chance(odds.handoff) ? dice.between(1, 2) : 0 }, () => {
    const words = `brief ${nextNumber()}`;
    const to = dice.pick(['reviewer', 'reviewer', 'default', 'stranger']);
    return { to, brief: dice.chance(odds.briefWellFormed) ? wellFormed(words) : words };
  });
  const unfinished = dice.chance(odds.unfinished) ? { remaining: 'the rest', effectsSettled: dice.chance(0.8) } : null;
  const text = `${prose}\n${block({ unfinished, handoffs: briefs })}`;
  return { text, prose, briefs, exitCode: dice.pick([1, 1, 1, 137]) };
}
