/** A turn in a list: small, however much the turn has said and done. */
import { z } from 'zod';
import type { Question, TurnSummary } from '../../../contract/console';
import { shortened } from '../../../contract/shortened';
import { parseOrNull } from '../../os/parse-or-null';
import type { HostSettings } from '../host-settings';
import { liveCommand } from '../jobs/commands';
import { lastDraftText } from '../jobs/drafts';
import { checkView } from '../jobs/reading';
import { clipped, lastLogged } from '../log/log';
import { currentStatus, iso, type UiUrlOf } from '../reading/view';
import { repliesOf } from '../replies/outbox';
import { pendingApprovals } from '../runs/approvals';
import { questionOf } from '../runs/questions';
import { sentRuns } from '../runs/runs';
import { tokensOf } from '../runs/tokens';
import { changesView } from '../snapshots/changes-view';
import type { Journal } from '../store/journal';
import { conversationView } from './repositories';
import type { ListedTurn } from './sections';

const TITLE_LENGTH = 120;
const SHORT_LENGTH = 300;
const LONG_LENGTH = 2000;
const MAX_QUESTIONS = 10;
const MAX_OPTIONS = 12;

/** A request's first paragraph. A handoff's text is its brief's JSON, of which the purpose says most. */
function titleOf(journal: Journal, { name, parent, title }: ListedTurn): string {
  const start = journal.blobs.start(journal.data(name, 'admitted', 'admitted')?.text ?? '', LONG_LENGTH);
  const purpose = parent && /"purpose"\s*:\s*("(?:[^"\\]|\\.)*")/.exec(start)?.[1];
  const [paragraph = ''] = ((purpose && parseOrNull(z.string(), purpose)) || start).trim().split(/\n\s*\n/, 1);
  return shortened(paragraph.replace(/[\s\0]+/g, ' ').trim(), TITLE_LENGTH) || title;
}

/** Codex writes a question's options as a list right below it, and puts a blank line between two questions. */
export function questionsIn(text: string): Question[] {
  const questions: Question[] = [];
  let above: string[] = [];
  for (const paragraph of text.slice(0, MAX_QUESTIONS * LONG_LENGTH).split(/\n{2,}/)) {
    const lines = paragraph.split('\n');
    const listAt = lines.findLastIndex((line) => !line.startsWith('- ')) + 1;
    const options = lines.slice(listAt).map((line) => line.slice(2));
    // An option is sent back as the answer, so one that would have to be cut is left as text.
    if (options.length === 0 || options.length > MAX_OPTIONS || options.some(({ length }) => length > SHORT_LENGTH)) {
      above.push(paragraph);
      continue;
    }
    questions.push({ title: [...above, lines.slice(0, listAt).join('\n')].join('\n\n').trim(), options });
    above = [];
  }
  if (above.join('').trim() !== '') questions.push({ title: above.join('\n\n').trim(), options: [] });
  return questions
    .slice(0, MAX_QUESTIONS)
    .map(({ title, options }) => ({ title: shortened(title, LONG_LENGTH), options }));
}

function needsOf({ section, state, reason }: ListedTurn): TurnSummary['needs'] {
  if (section !== 'needs_you') return null;
  if (state !== 'held' || reason === 'question') return 'question';
  if (reason === 'approval') return 'approval';
  return reason === 'check_failing' || reason === 'check_broken' ? 'check' : 'hold';
}

function doingOf(journal: Journal, turn: string): TurnSummary['doing'] {
  const live = liveCommand(journal, turn);
  if (live) return { kind: live.kind, text: shortened(live.command, SHORT_LENGTH), at: iso(live.startedAt) };
  const last = lastLogged(journal, turn);
  if (!last) return null;
  const kind = last.kind === 'patch' || last.kind === 'message' ? last.kind : 'command';
  return { kind, text: shortened(last.text, SHORT_LENGTH), at: iso(last.at) };
}

export function summaryOf(journal: Journal, settings: HostSettings, turn: ListedTurn, uiUrlOf: UiUrlOf): TurnSummary {
  const { name, number, conversation, agent, parent, section, review } = turn;
  const { repository, branch } = conversationView(journal, settings, conversation);
  const runs = sentRuns(journal, name);
  const status = currentStatus(journal, settings, turn);
  const needs = needsOf(turn);
  const [approval] = pendingApprovals(
    journal,
    runs.find(({ ending }) => ending === null),
  );
  const check = checkView(journal, turn, runs);
  const answer = repliesOf(journal, name).at(-1)?.text ?? (section === 'active' ? null : lastDraftText(journal, name));
  const logged = journal.get<{ id: number | null }>('SELECT max(id) AS id FROM log WHERE turn = ?', name)?.id;
  const time = (at: number | null): string | null => (at === null ? null : iso(at));
  return {
    turn: name,
    number,
    conversation,
    agent,
    title: titleOf(journal, turn),
    repository,
    branch,
    parent,
    section,
    state: status.state,
    reason: status.reason,
    detail: status.detail && shortened(status.detail, LONG_LENGTH),
    next: status.reason === 'question' && needs === null ? null : status.next,
    nextCheckAt: status.nextCheckAt,
    expectedResetAt: status.expectedResetAt,
    blockedBy: status.blockedBy,
    since: iso(turn.since),
    needs,
    questions: needs === 'question' ? questionsIn(questionOf(journal, turn, runs) ?? '') : [],
    approval: approval
      ? {
          ...approval,
          subject: shortened(approval.subject, LONG_LENGTH),
          reason: approval.reason && shortened(approval.reason, LONG_LENGTH),
          isCut: approval.subject.length > LONG_LENGTH,
        }
      : null,
    doing: turn.state === 'running' ? doingOf(journal, name) : null,
    excerpt: answer === null ? null : shortened(journal.blobs.start(answer, SHORT_LENGTH + 1), SHORT_LENGTH),
    check: check && {
      ...check,
      output: check.state === 'failed' ? clipped(check.output ?? '', LONG_LENGTH, 'end') : null,
    },
    changes: changesView(journal, name, runs, false).changes,
    tokens: tokensOf(runs),
    images: turn.imageCount,
    review,
    reviewedAt: time(turn.reviewedAt),
    createdAt: iso(turn.createdAt),
    startedAt: time(turn.startedAt),
    endedAt: time(turn.endedAt),
    revision: `${turn.version}.${logged ?? 0}`,
    link: uiUrlOf(turn.workflowId),
  };
}
