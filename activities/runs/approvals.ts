import { KINDS } from '../../contract/policy';
import type { HostEvents } from '../journal/host-events';
import type { HostSettings } from '../journal/host-settings';
import { answerTo, askApproval, closeApproval } from '../journal/runs/approvals';
import { addNote } from '../journal/runs/notes';
import { runRecordKey, type SentRun } from '../journal/runs/runs';
import { sha256 } from '../os/sha256';
import type { Journal } from '../journal/store/journal';
import { contextOf } from './context';
import type { RunHandle, RunnerRequest } from './runner';

/** A person cannot be asked to approve what cannot be shown in full. */
const MAX_SUBJECT_LENGTH = 32_000;

/** The runner's requests during one run. Approvals wait for a person; all else is declined, on record. */
export class Approvals {
  private readonly open = new Map<string, RunnerRequest>();

  constructor(
    private readonly journal: Journal,
    private readonly settings: () => HostSettings,
    private readonly events: HostEvents,
    private readonly handle: RunHandle,
    private readonly run: SentRun,
  ) {}

  get waiting(): boolean {
    return this.open.size > 0;
  }

  /** A request keeps its id over a rejoin, so the approval does too. */
  ask(request: RunnerRequest): void {
    if (!request.approval) return this.decline(request, 'nobody is there to answer it', request.message);
    const { kind, source, subject, reason } = request.approval;
    if (subject === null) return this.decline(request, 'Codex did not say what it is');
    if (subject.length > MAX_SUBJECT_LENGTH) return this.decline(request, 'it is too long to show in full', subject);
    if (kind === 'mcp_tool' && !this.mayAsk()) return this.decline(request, 'this turn asks for no approvals', subject);
    const id = sha256(`${this.run.turn}/${this.run.seq}/${source}/${request.id}`).slice(0, 8);
    this.open.set(id, request);
    askApproval(this.journal, this.run, { id, kind, subject, reason });
    this.passAnswers();
  }

  /** `deny` says when a denial goes out. */
  passAnswers(deny = (send: () => void): void => send()): void {
    for (const [id, request] of this.open) {
      const answer = answerTo(this.journal, this.run.turn, id);
      if (answer === null) continue;
      this.open.delete(id);
      if (answer.approved === true) this.handle.answer(request, true);
      else deny(() => this.handle.answer(request, false));
    }
  }

  /** The runner no longer wants an answer. */
  withdraw(requestId: RunnerRequest['id']): void {
    for (const [id, request] of this.open) {
      if (request.id !== requestId) continue;
      this.open.delete(id);
      closeApproval(this.journal, this.run, id, null);
      this.events.emit('touched', this.run.turn, 'wake');
    }
  }

  /** An MCP server can word a request of its own as Codex's, whatever the run's policy. */
  private mayAsk(): boolean {
    const { turn, agent } = contextOf(this.journal, this.settings(), this.run.turn);
    return KINDS[this.run.kind].works && !turn.readOnly && agent?.approvals === 'on-request';
  }

  private decline(request: RunnerRequest, why: string, subject?: string): void {
    const { journal, run } = this;
    const { id, method, what } = request;
    const text = `Declined ${what}, since ${why}${subject ? `: ${subject}` : '.'}`;
    journal.write(() => {
      journal.append(run.turn, runRecordKey(run, `declined/${id}`), 'question_declined', { method });
      addNote(journal, run.turn, { kind: 'declined', text });
    });
    this.handle.answer(request, false);
  }
}
