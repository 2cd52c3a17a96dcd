import { z } from 'zod';
import { sha256 } from '../../journal/store/blobs';
import { answerTo, askApproval, closeApproval } from '../../journal/runs/approvals';
import type { Journal } from '../../journal/store/journal';
import { addNote } from '../../journal/runs/notes';
import { runRecordKey, type SentRun } from '../../journal/runs/runs';
import { getTurn } from '../../journal/store/turns';
import type { Connection, Question } from '../server/connection';
import type { Item } from '../server/protocol';
import { SERVER_REQUESTS } from '../server/server-requests';
import type { HostSettings } from '../../journal/host-settings';
import type { HostEvents } from '../../journal/host-events';

const wordsSchema = z.object({ message: z.string() });
/** A person cannot be asked to approve what cannot be shown in full. */
const MAX_SUBJECT_LENGTH = 32_000;

/** What Codex asks during one run. Approvals wait for a person; all else is declined, on record. */
export class Questions {
  private readonly open = new Map<string, Question>();

  constructor(
    private readonly journal: Journal,
    private readonly settings: () => HostSettings,
    private readonly events: HostEvents,
    private readonly connection: Connection,
    private readonly run: SentRun,
  ) {}

  get waiting(): boolean {
    return this.open.size > 0;
  }

  /** Codex asks again after a rejoin, under the same request id, so the approval keeps its id too. */
  ask(question: Question, itemOf: (id: string) => Item | undefined): void {
    const asked = SERVER_REQUESTS[question.method]?.read?.(question.params, itemOf);
    if (!asked)
      return this.decline(
        question,
        'nobody is there to answer it',
        wordsSchema.safeParse(question.params).data?.message,
      );
    const { source, subject, ...rest } = asked;
    if (subject === null) return this.decline(question, 'Codex did not say what it is');
    if (subject.length > MAX_SUBJECT_LENGTH) return this.decline(question, 'it is too long to show in full', subject);
    if (rest.kind === 'mcp_tool' && !this.mayAsk())
      return this.decline(question, 'this turn asks for no approvals', subject);
    const id = sha256(`${this.run.turn}/${this.run.seq}/${source}/${question.id}`).slice(0, 8);
    this.open.set(id, question);
    askApproval(this.journal, this.run, { id, kind: rest.kind, subject, reason: rest.reason });
    this.passAnswers();
  }

  /** An MCP server can word a question of its own as Codex's, whatever the run's policy. */
  private mayAsk(): boolean {
    const { agent, readOnly } = getTurn(this.journal, this.run.turn);
    const works = this.run.kind !== 'inspect' && this.run.kind !== 'repair';
    return works && !readOnly && this.settings().agents.get(agent)?.approvals === 'on-request';
  }

  private decline(question: Question, why: string, subject?: string): void {
    const { journal, run } = this;
    const { id, method } = question;
    const text = `Declined ${SERVER_REQUESTS[method]?.what ?? method}, since ${why}${subject ? `: ${subject}` : '.'}`;
    journal.write(() => {
      journal.append(run.turn, runRecordKey(run, `declined/${id}`), 'question_declined', { method });
      addNote(journal, run.turn, { kind: 'declined', text });
    });
    this.connection.answer(question, false);
  }

  passAnswers(): void {
    for (const [id, question] of this.open) {
      const answer = answerTo(this.journal, this.run.turn, id);
      if (answer === null) continue;
      this.open.delete(id);
      this.connection.answer(question, answer.approved === true);
    }
  }

  /** Codex no longer wants an answer. */
  withdraw(requestId: Question['id']): void {
    for (const [id, question] of this.open) {
      if (question.id !== requestId) continue;
      this.open.delete(id);
      closeApproval(this.journal, this.run, id, null);
      this.events.emit('touched', this.run.turn, 'wake');
    }
  }
}
