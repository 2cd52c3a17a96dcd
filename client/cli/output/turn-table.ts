/** The list of turns. */
import type { TurnView } from '../../../contract/turn';
import { endsOnQuestion, needsPerson } from '../exit-codes';
import { sizeOf } from './diffs';
import { table } from './table';
import { columnsOf, oneLine, type Style } from './terminal';
import { clock, counted, span, stateOf, STYLE_OF } from './wording';

/** A narrower terminal gives the name's room to the request, since the number serves as well. */
const COLUMNS_FOR_NAMES = 100;

const RESULT_STYLES = {
  merged: 'dim',
  discarded: 'dim',
  question: 'yellow',
  failed: 'red',
  unfinished: 'yellow',
  passed: 'green',
  unchecked: undefined,
} as const;

/** What the morning needs to know, and the state does not say. */
function resultOf(view: TurnView): keyof typeof RESULT_STYLES | null {
  if (view.review) return view.review;
  if (endsOnQuestion(view) || view.reason === 'question') return 'question';
  if (view.check?.state === 'failed' && view.state !== 'running') return 'failed';
  if (view.state !== 'completed') return null;
  if (view.unfinished) return 'unfinished';
  if (view.check) return 'passed';
  return view.branch || view.changedFiles.length > 0 ? 'unchecked' : null;
}

function cellsOf(view: TurnView): Record<string, [text: string, style?: Style]> {
  const { state, changes, changedFiles, expectedResetAt } = view;
  const result = resultOf(view);
  const until = expectedResetAt && `until ${clock(expectedResetAt).slice(0, -':00'.length)}`;
  const hasLines = !!changes && changes.insertions + changes.deletions > 0;
  const isInOneWord = process.stdout.isTTY && result !== null && (state === 'completed' || !!view.review);
  const words = [stateOf(view), process.stdout.isTTY && until].filter(Boolean).join(' ');
  return {
    // A host of an earlier release gives no number.
    '#': [String((view as Partial<TurnView>).number ?? '-'), 'bold'],
    TURN: [view.turn, needsPerson(view) || endsOnQuestion(view) ? 'bold' : undefined],
    STATE: isInOneWord ? [result, RESULT_STYLES[result]] : [oneLine(words), STYLE_OF[state]],
    RESULT: [result ?? until ?? '-'],
    CHANGES: [hasLines ? sizeOf(changes) : changedFiles.length > 0 ? counted(changedFiles.length, 'file') : '-'],
    AGE: [span(view.createdAt, null), 'dim'],
    REQUEST: [oneLine(view.title)],
  };
}

/** Scripts find the name and the state in a pipe's first two columns. */
export function turnTable(views: TurnView[]): string[] {
  const named = columnsOf(process.stdout) >= COLUMNS_FOR_NAMES ? ['TURN'] : [];
  const header = process.stdout.isTTY
    ? ['#', 'STATE', 'CHANGES', 'AGE', ...named, 'REQUEST']
    : ['TURN', 'STATE', '#', 'RESULT', 'CHANGES', 'AGE', 'REQUEST'];
  const rows = views.map((view) => {
    const cells = cellsOf(view);
    return {
      cells: header.map((name) => cells[name]?.[0] ?? ''),
      styles: header.map((name) => cells[name]?.[1]),
      note: view.review ? null : noteOn(view),
    };
  });
  return table(header, rows);
}

const SAYS_WHY = ['check_failing', 'check_broken', 'setup_failed', 'limit', 'dependency'];

function noteOn(view: TurnView): string | null {
  return (
    (view.question && view.next && `Codex asks: ${view.question}`) ||
    (view.state === 'held' && (SAYS_WHY.includes(view.reason ?? '') ? view.detail : (view.next ?? view.detail))) ||
    (view.state === 'failed' && view.detail) ||
    (view.behindHold && `Behind ${view.behindHold}, which is held.`) ||
    (view as Partial<TurnView>).notes?.find(({ kind }) => kind === 'tests')?.text ||
    (view.deliveries.some(({ key, state }) => key.startsWith('reply/') && ['unknown', 'failed'].includes(state)) &&
      `The chat may lack its answer: turnkeep resend ${view.turn}`) ||
    (view.unfinished && `Left unfinished: ${view.unfinished}`) ||
    (view.handoffs.some(({ state }) => state === 'blocked') && `A handoff is blocked: turnkeep show ${view.turn}`) ||
    null
  );
}
