import { isFinal } from '../../../contract/states';
import type { Note, Status, TurnView } from '../../../contract/turn';
import { endsOnQuestion, EXIT, needsPerson } from '../exit-codes';
import { howToReturn } from '../interrupt';
import { printJson, tell } from './terminal';
import { STYLE_OF, answerText, approvalText, indent, lastLines, questionText, statusLines, stateOf } from './wording';

const CHECK_LINES = 15;

/** Tells of a queue or a wait, and of its end, unless that was the last thing `said`. Returns what has now been said. */
export function tellStatus(turn: string, status: Status, said: string): string {
  const isMoving = status.state === 'running' || status.reason === null;
  const news = isMoving ? '' : `${stateOf(status)} ${status.blockedBy ?? ''}`;
  if (news !== said) tell(statusLines(turn, status).join('\n'), 'dim');
  return news;
}

/**
 * Tells what an answer alone does not: why there is none, what is left, and what to type next. `holder` is the held
 * turn that this one is queued behind.
 */
export function tellOutcome(view: TurnView, holder: TurnView | null = null): void {
  const { turn, state, behindHold, unfinished } = view;
  const isHolderKnown = holder?.state === 'held';
  if (state !== 'completed') tellWhy(isHolderKnown ? { ...view, detail: null, next: null } : view);
  else if (view.detail) tell(view.detail, 'yellow');
  if (endsOnQuestion(view)) tell(`${questionText(view.question)}\n${view.next ?? ''}`, 'yellow');
  if (isHolderKnown) tellWhy(holder);
  else if (state === 'queued' && behindHold && !view.next?.includes(behindHold))
    tell(`${behindHold} is held and needs you first: turnkeep show ${behindHold}`, 'yellow');
  if (!isFinal(state) && !needsPerson(view)) tell(`${turn} has not ended yet, and goes on.\n${howToReturn(turn)}`);
  if (unfinished) tell(`Left unfinished: ${unfinished}`, 'yellow');
  for (const { to, state, reason } of view.handoffs) {
    if (state === 'sent') continue;
    tell(
      `The handoff to ${to} is ${state}${reason ? ` (${reason})` : ''}. For its brief: turnkeep show ${turn}`,
      'yellow',
    );
  }
}

export function tellNotes(notes: Note[]): void {
  for (const { text } of notes) tell(text, 'yellow');
}

/** What a person must judge comes before what they are to type. */
function tellWhy(view: TurnView): void {
  const { approval, findings, question }: Partial<TurnView> = view.state === 'held' ? view : {};
  const what = approval ? approvalText(approval) : question ? questionText(question) : view.detail;
  const { check, answer, replies } = view;
  const isUnproven = check && view.state === 'held' && !approval && !question && replies.length === 0;
  const notes = [
    what,
    findings && `What Codex found:\n${indent(findings)}`,
    isUnproven && check.output?.trim() && `The check ended with:\n${indent(lastLines(check.output, CHECK_LINES))}`,
    isUnproven &&
      answer !== null &&
      `Codex's last answer, which the check does not bear out:\n${indent(answerText(answer))}`,
  ];
  tell(statusLines(view.turn, { ...view, detail: notes.filter(Boolean).join('\n') }).join('\n'), STYLE_OF[view.state]);
}

/** What a command that acts on a turn prints. */
export function confirm(view: TurnView, message: string, json: boolean | undefined): number {
  if (json) printJson(view);
  else tell(message);
  return EXIT.ok;
}
