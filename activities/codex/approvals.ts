import { z } from 'zod';
import { sha256 } from '../journal/blobs';
import { answerTo, askApproval, closeApproval } from '../journal/approvals';
import type { Journal } from '../journal/journal';
import { runRecordKey, type SentRun } from '../journal/runs';
import type { Connection, Question } from './connection';

const KINDS: Record<string, 'command' | 'file_change' | undefined> = {
  'item/commandExecution/requestApproval': 'command',
  'item/fileChange/requestApproval': 'file_change',
};
const paramsSchema = z.object({ itemId: z.string(), command: z.string().nullish(), reason: z.string().nullish() });
/** A person cannot be asked to approve what cannot be shown in full. */
const MAX_SUBJECT_LENGTH = 32_000;

/** What Codex asks during one run. Approvals wait for a person; all else is declined, on record. */
export class Questions {
  private readonly open = new Map<string, Question>();

  constructor(
    private readonly journal: Journal,
    private readonly connection: Connection,
    private readonly run: SentRun,
  ) {}

  get waiting(): boolean {
    return this.open.size > 0;
  }

  /** Codex asks again after a rejoin, under the same request id, so the approval keeps its id too. */
  ask(question: Question, pathsOf: (itemId: string) => string[]): void {
    const kind = KINDS[question.method];
    const params = paramsSchema.safeParse(question.params).data;
    const subject = params && (params.command ?? (pathsOf(params.itemId).join(', ') || 'a change to files'));
    if (!kind || !params || subject === undefined || subject.length > MAX_SUBJECT_LENGTH) {
      this.connection.decline(question);
      const key = runRecordKey(this.run, `declined/${question.id}`);
      this.journal.append(this.run.turn, key, 'question_declined', { method: question.method });
      return;
    }
    const id = sha256(`${this.run.turn}/${this.run.seq}/${params.itemId}/${question.id}`).slice(0, 8);
    this.open.set(id, question);
    askApproval(this.journal, this.run, { id, kind, subject, reason: params.reason ?? null });
    this.passAnswers();
  }

  passAnswers(): void {
    for (const [id, question] of this.open) {
      const answer = answerTo(this.journal, this.run.turn, id);
      if (answer === null) continue;
      this.open.delete(id);
      this.connection.answer(question, { decision: answer.approved ? 'accept' : 'decline' });
    }
  }

  /** Codex no longer wants an answer. */
  withdraw(requestId: Question['id']): void {
    for (const [id, question] of this.open) {
      if (question.id !== requestId) continue;
      this.open.delete(id);
      closeApproval(this.journal, this.run, id, null);
      this.journal.touch(this.run.turn);
    }
  }
}
