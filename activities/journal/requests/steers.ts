/** A steer is offered to one run at most. Unless the thread shows that Codex took it, it becomes the next turn. */
import type { JobOptions } from '../../../contract/jobs/job';
import { checkName } from '../../../contract/names';
import { Refusal } from '../../../contract/refusal';
import { checkOf, jobOf } from '../jobs/job';
import { admit } from './admission';
import { sha256 } from '../../os/sha256';
import type { Journal } from '../store/journal';
import { checkTextRequest } from './request';
import { resumesOf } from '../runs/resumes';
import { sentRuns } from '../runs/runs';
import { takeOrQueue } from '../queue/status';
import { findTurn, getTurn, originOf, type StoredTurn } from '../store/turns';
import type { HostSettings } from '../host-settings';
import type { RecordData } from '../store/record-types';

interface SteerRow {
  id: string;
  seq: number;
  state: 'pending' | 'offered' | 'taken' | 'missed' | 'queued';
}

/** Starts the id of a steer that came from its turn's own source, which is then owed the answer if it becomes a turn. */
export const FROM_SOURCE = 'from-source-';

function steerClientId(turn: string, id: string): string {
  return `${turn}/steer-${id}`;
}

function steersOf(journal: Journal, turn: string, ...states: SteerRow['state'][]): SteerRow[] {
  const rows = journal.all<SteerRow>('SELECT * FROM steers WHERE turn = ? ORDER BY seq', turn);
  return rows.filter((row) => states.includes(row.state));
}

function textOf(journal: Journal, turn: string, id: string): string | null {
  const steer = journal.data(turn, `steer/${id}`, 'steer');
  return steer && journal.blobs.text(steer.text);
}

function move<State extends Exclude<SteerRow['state'], 'pending'>>(
  journal: Journal,
  turn: string,
  state: State,
  data: RecordData<`steer_${State}`>,
): void {
  const { id } = data;
  journal.append(turn, `steer-${state}/${id}`, `steer_${state}`, data);
  journal.update('steers', { turn, id }, { state });
}

function jobOptionsOf(turn: StoredTurn): JobOptions {
  const { maxTimeMs, ...rest } = jobOf(turn);
  return { ...rest, maxTime: maxTimeMs };
}

/** Queues text as a new turn of the same conversation. It may do no more than the turn that it follows. */
export function followUp(
  journal: Journal,
  settings: HostSettings,
  turn: StoredTurn,
  id: string,
  text: string,
  askedSeq?: number,
): string {
  return admit(journal, settings, {
    conversation: turn.conversation,
    id,
    // A steer was meant for that turn's job, so it is held to the same check and limits.
    request: checkTextRequest({
      text,
      readOnly: turn.readOnly === 1,
      ...(askedSeq !== undefined && jobOptionsOf(turn)),
    }),
    origin: id.startsWith(FROM_SOURCE) ? originOf(turn) : { type: 'local' },
    inPlaceOf: askedSeq === undefined ? undefined : { rank: turn.rank, askedSeq },
  }).turn.name;
}

/** Returns the next turn if the text became one. */
export function steer(journal: Journal, settings: HostSettings, name: string, id: string, text: string): string | null {
  checkName('steer id', id);
  checkTextRequest({ text });
  return journal.write(() => {
    const turn = getTurn(journal, name);
    const known = textOf(journal, name, id);
    if (known === text) return journal.data(name, `steer-queued/${id}`, 'steer_queued')?.turn ?? null;
    if (known !== null) throw new Refusal('conflict', `${name} already has a different steer "${id}". Use another id.`);
    if (turn.stop !== null) throw new Refusal('conflict', `${name} was stopped. Send the text as a new turn.`);
    if (!turn.placed) return followUp(journal, settings, turn, id, text);

    const seq = journal.append(name, `steer/${id}`, 'steer', { id, text: journal.blobs.carry(text) });
    journal.insert('steers', { turn: name, id, seq, state: 'pending' });
    const last = sentRuns(journal, name).at(-1)?.ending;
    if (last?.outcome === 'question' || (last?.answer?.asks && checkOf(turn) !== null))
      answerWithSteers(journal, settings, turn);
    return null;
  });
}

/** A steer that came after the model's question is its answer, and goes to the next run as a resume's text would. */
export function answerWithSteers(journal: Journal, settings: HostSettings, turn: StoredTurn): void {
  const askedSeq = journal.recordsIn(turn.name, 'message').at(-1)?.seq ?? Infinity;
  const answers = steersOf(journal, turn.name, 'pending', 'missed').filter(({ seq }) => seq > askedSeq);
  for (const { id } of answers) {
    const text = journal.blobs.carry(textOf(journal, turn.name, id) ?? '');
    journal.append(turn.name, `resume/steer/${id}`, 'resume', { reason: 'question', text });
    move(journal, turn.name, 'taken', { id });
  }
  if (answers.length === 0) return;
  if (turn.reason === 'question') takeOrQueue(journal, settings, turn);
  journal.touch(turn.name);
}

/** Marks the oldest pending steer as offered, before it goes to Codex. */
export function offerSteer(journal: Journal, turn: string): { clientId: string; text: string } | null {
  const [next] = steersOf(journal, turn, 'pending');
  if (!next) return null;
  journal.write(() => move(journal, turn, 'offered', { id: next.id }));
  return { clientId: steerClientId(turn, next.id), text: textOf(journal, turn, next.id) ?? '' };
}

/** `clientIds` is null when the thread cannot show what it took. The next run then gives it what it lacks. */
export function settleSteers(journal: Journal, turn: string, clientIds: string[] | null): void {
  for (const { id } of steersOf(journal, turn, 'offered')) {
    move(journal, turn, (clientIds?.includes(steerClientId(turn, id)) ?? true) ? 'taken' : 'missed', { id });
  }
}

/** Whether a person has sent the turn any text after that position of the journal. */
export function wasToldSince(journal: Journal, turn: string, seq: number): boolean {
  const texts = [...journal.recordsIn(turn, 'steer'), ...resumesOf(journal, turn).filter(({ hasText }) => hasText)];
  return texts.some((each) => each.seq > seq);
}

/** But for those that answered a question, which became resumes. */
export function takenSteers(journal: Journal, turn: string): { id: string; seq: number; text: string }[] {
  return steersOf(journal, turn, 'taken')
    .filter(({ id }) => !journal.record(turn, `resume/steer/${id}`))
    .map(({ id, seq }) => ({ id, seq, text: textOf(journal, turn, id) ?? '' }));
}

/** Called as the turn gives up its place. */
export function queueLeftoverSteers(journal: Journal, settings: HostSettings, turn: StoredTurn): void {
  if (turn.stop !== null || !settings.agents.has(turn.agent)) return;
  for (const { id, seq } of steersOf(journal, turn.name, 'pending', 'missed')) {
    const free = findTurn(journal, `${turn.conversation}/${id}`)
      ? `steer-${sha256(`${turn.name}/${id}`).slice(0, 12)}`
      : id;
    const next = followUp(journal, settings, turn, free, textOf(journal, turn.name, id) ?? '', seq);
    move(journal, turn.name, 'queued', { id, turn: next });
  }
}
