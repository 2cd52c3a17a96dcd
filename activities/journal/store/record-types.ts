/**
 * Every type of record, with the schema of its data. This is a stored format: a home keeps its records for ever, so a
 * type is never removed and a new field is optional. The schemas type `append` and the reads. Only tests parse with them.
 */
import { z } from 'zod';
import { QUOTATION_KINDS } from '../../../contract/jobs/attachments';
import type { JsonValue } from '../../../contract/json';
import { COMMAND_KINDS, COMMAND_OUTCOMES, LIMITS, RUN_KINDS, RUN_OUTCOMES } from '../../../contract/states';
import {
  approvalSchema,
  changesSchema,
  overridesSchema,
  deliverySchema,
  noteSchema,
  statusSchema,
  tokensSchema,
} from '../../../contract/turn';

const fields = z.strictObject;
const text = z.string();
const number = z.number();
const flag = z.boolean();
/** A caller's own JSON. */
const json = z.unknown() as z.ZodType<JsonValue>;
const blob = fields({ blob: text, bytes: number });
/** Text that stands inline when it is short, and in a blob when it is not. */
const carried = z.union([text, blob]);
/** `Snapshot` explains the fields. */
const snapshot = fields({ commit: text, tree: text, leftOut: z.record(text, text) });

/** Each entry's comment begins with the key of such a record, which is unique within its turn. */
export const RECORD_TYPES = {
  /** `admitted`. Small JSON stands here as it is, so it is not escaped twice. */
  admitted: fields({
    identity: text,
    agent: text,
    workspace: text,
    workflowId: text,
    parent: text.nullable(),
    readOnly: flag,
    origin: z.union([
      fields({ type: z.literal('local') }),
      fields({ type: text, source: text, audience: z.enum(['private', 'group']), ref: z.record(text, json) }),
    ]),
    text: carried,
    images: z.array(blob.extend({ type: text })),
    files: z.array(blob.extend({ name: text })).optional(),
    quotations: z.array(fields({ author: text, text, kind: z.enum(QUOTATION_KINDS) })).optional(),
    metadata: json.optional(),
    metadataBlob: blob.optional(),
    schema: json.optional(),
    schemaBlob: blob.optional(),
    overrides: overridesSchema.optional(),
    after: z.array(text).optional(),
    job: fields({
      until: z.union([text, z.literal(false)]).optional(),
      maxRounds: number.optional(),
      maxTimeMs: number.optional(),
      maxTokens: number.optional(),
    }).optional(),
  }),
  /** `state/<version>` */
  state: fields(statusSchema.shape),
  /** `obstacle/<version>`. What kept a run from being sent. */
  obstacle: fields({ reason: text, detail: text }),
  /** `joined`. The turn stopped waiting for those that it was sent to come after. */
  joined_line: fields({}),
  /** `worktree/conflict`. The work that the worktree was to start from cannot be merged. `files` is a list for people. */
  worktree_conflict: fields({ files: text }),
  /** `worktree/made/<made>`. `commit` is where its branch stood, and `conflicts` lists the files that have markers. */
  worktree_made: fields({ root: text, branch: text, commit: text, made: number, conflicts: text.nullable() }),
  /** `released`. The turn gave up its place, workspace and permit before its end. */
  released: fields({}),
  /** `images/refused` */
  images_refused: fields({ model: text, count: number, orderedHash: text }),
  /** `images/rejoined` */
  images_rejoined: fields({}),
  /** `quota/<time of the failure>`. The first good reading after a usage limit. */
  quota_recorded: fields({
    at: number,
    result: z.literal('read'),
    account: text.nullable(),
    allowed: flag.nullable(),
    windows: z.array(fields({ id: text, usedPercent: number, resetsAt: number.nullable() })),
    credits: flag.optional(),
    capped: flag.nullish(),
  }),

  /** `signal/<id>`. `turn` is the one that the signal queued. */
  signal: fields({ signal: text, turn: text.nullable() }),
  /** `signal/<id>` */
  signal_ignored: fields({ signal: text, why: text }),
  /** `stop`. `through` is this turn, or the one above it that was stopped. */
  stop: fields({ cause: z.enum(['stop', 'deleted', 'forbidden']), through: text }),
  /** `halted`. Nothing of a stopped turn is left running. */
  halted: fields({}),
  /** `edited` */
  edited: fields({}),
  /** `resume/<id>`. `reason` is the wait or hold that it answered. */
  resume: fields({ reason: text, text: carried.nullable() }),
  /** `steer/<id>` */
  steer: fields({ id: text, text: carried }),
  /** `steer-offered/<id>` */
  steer_offered: fields({ id: text }),
  /** `steer-taken/<id>` */
  steer_taken: fields({ id: text }),
  /** `steer-missed/<id>` */
  steer_missed: fields({ id: text }),
  /** `steer-queued/<id>`. It became the turn `turn`. */
  steer_queued: fields({ id: text, turn: text }),

  /** `run/<run>` */
  run_reserved: fields({ run: text, kind: z.enum(RUN_KINDS) }),
  /** `run/<run>/<sends>/sending`. `Dispatch` explains the fields. */
  run_sending: fields({
    run: text,
    says: text,
    thread: text,
    rollout: text,
    offset: number,
    codex: text,
    boot: text,
    login: text,
    account: text.nullable(),
    model: text.optional(),
    hasInput: flag,
    takesWrites: flag.optional(),
  }),
  /** `run/<run>/<sends>/started` */
  run_started: fields({ run: text, nativeId: text }),
  /** `run/<run>/<sends>/ended`. `Ending` and `Yield` explain the fields. */
  run_ended: fields({
    run: text,
    outcome: z.enum(RUN_OUTCOMES),
    error: text.nullable(),
    cause: text.optional(),
    providerWasUp: flag.optional(),
    retryAt: number.optional(),
    trace: flag.nullable(),
    output: flag,
    progress: flag,
    endedCalls: number.optional(),
    mayLackLines: flag.optional(),
    openCalls: number.nullable(),
    background: number,
    codex: text,
    gotThrough: flag,
    othersGotThrough: flag,
    answer: fields({
      finalAnswers: number,
      schemaMismatch: text.nullable(),
      reportProblem: text.nullable(),
      unfinished: fields({ effectsSettled: flag, inventory: text.nullable() }).nullable(),
      asks: flag.optional(),
      wordless: flag.optional(),
    }).nullable(),
    repair: fields({
      toolSteps: number.nullable(),
      problem: text.nullable(),
      handoffs: z.array(fields({ to: text, wellFormed: flag, contextIsOriginal: flag })),
    }).nullable(),
    commands: z.array(fields({ command: text, exitCode: number.nullable() })),
    files: z.array(text),
    tokens: fields(tokensSchema.shape),
    findings: text.nullable(),
    remaining: text.nullable(),
  }),
  /** `run/<run>/<sends>/approval/<id>` */
  approval_asked: fields(approvalSchema.shape),
  /** `approval/<id>`. `approved` is null when Codex withdrew the question. */
  approval_answered: fields({ id: text, approved: flag.nullable() }),
  /** `run/<run>/<sends>/question`. It is `final` when the run completed on it. */
  question: fields({ text: carried, final: flag }),
  /** `run/<run>/<sends>/declined/<id>`. A request of Codex's that was turned down with nobody asked. */
  question_declined: fields({ method: text }),
  /** `note/<kind>/<hash>` */
  note: fields(noteSchema.shape),

  /** `command/<n>/started`. `files` is a fingerprint of the workspace, where one can be had. */
  command_started: fields({ kind: z.enum(COMMAND_KINDS), command: text, files: text.nullable() }),
  /** `command/<n>/ended`. `output` is the end of what it printed. */
  command_ended: fields({
    kind: z.enum(COMMAND_KINDS),
    command: text,
    outcome: z.enum(COMMAND_OUTCOMES),
    exitCode: number.nullable(),
    output: text,
    files: text.nullable(),
  }),
  /** `draft/<run>`. An answer and its handoffs, kept back until the check has passed. */
  draft: fields({
    run: text,
    text: carried.nullable(),
    briefs: z.array(fields({ to: text, wellFormed: flag, brief: carried })),
  }),
  /** `published` */
  published: fields({}),
  /** `limit/<version>`. All that the turn had running has been ended. */
  limit_reached: fields({ limit: z.enum(LIMITS) }),
  /** `review/<n>`. `snapshot` has the worktree's files. A merge made `commit` on the branch `into`. */
  reviewed: fields({
    review: z.enum(['merged', 'discarded']),
    snapshot: text.nullable(),
    commit: text.optional(),
    into: text.optional(),
  }),

  /** `snapshot/<n>`. The workspace before a run that may write. */
  baseline: snapshot,
  /** `snapshot/<n>`. The workspace afterwards, and all that the turn has changed. `allFiles` is there when `files` is cut. */
  snapshot: snapshot.extend({
    changes: fields(changesSchema.shape),
    files: z.array(fields({ path: text, status: z.enum(['added', 'modified', 'deleted']) })),
    allFiles: blob.optional(),
  }),
  /** `snapshot/<n>` */
  snapshot_failed: fields({ why: text }),

  /** `handoff/<index>/asked`. `brief` is JSON text. */
  handoff_asked: fields({ index: number, to: text, wellFormed: flag, brief: carried }),
  /** `handoff/<index>/repaired` */
  handoff_repaired: fields({ index: number, to: text, brief: carried }),
  /** `handoff/<index>/end` */
  handoff_sent: fields({ index: number, to: text, recipient: text }),
  /** `handoff/<index>/end` */
  handoff_blocked: fields({ index: number, to: text, reason: text }),
  /** `original`. The answer that a repair works from. */
  original_kept: fields({ original: blob }),
  /** `original` */
  original_not_kept: fields({ errorType: text }),

  /** `reply/<index + 1>` */
  reply: fields({ index: number, run: text, text: carried, structured: flag }),
  /** `message/<hash>`. What the model sent to the user in mid-run. */
  message: fields({ run: text, text: carried, isQuestion: flag, options: z.array(text).optional() }),
  /** `notice/<key>`. A `repeat` has a cause that another turn's notice reported already. */
  notice: fields({ ...statusSchema.shape, repeat: flag }),
  /** `part/<part>/<n>`. A change of one chat message. `id` is the service's own for it. */
  delivery: fields({ part: text, state: deliverySchema.shape.state, detail: text.nullable(), id: text.nullable() }),
  /** `delivered/<message>`. A reply, message or notice left the outbox. */
  delivered: fields({ message: text }),
};

export type RecordType = keyof typeof RECORD_TYPES;
export type RecordData<Type extends RecordType> = z.infer<(typeof RECORD_TYPES)[Type]>;
