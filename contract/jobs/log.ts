/** What a turn did, in order, for people to read. */
import { z } from 'zod';

export const logEntrySchema = z.object({
  turn: z.string(),
  at: z.iso.datetime(),
  kind: z.enum([
    'request',
    'state',
    'run_started',
    'run_ended',
    'message',
    'answer',
    'command_started',
    'command',
    'patch',
    'check_started',
    'check',
    'setup_started',
    'setup',
    'approval',
    'steer',
    'resume',
    'handoff',
    'note',
  ]),
  text: z.string().describe('The words, the command, the paths, the state or the kind of run.'),
  output: z.string().nullable().describe("The end of a command's output, a patch, or the detail of a state."),
  exitCode: z.number().nullable(),
  outcome: z
    .string()
    .nullable()
    .describe(
      'Of a command: exited, denied, refused (by the sandbox), unrecorded, cut_short, timed_out, killed, stopped or unstartable. ' +
        'Of an answer: draft or sent. Of an approval: asked, approved, denied or withdrawn. Of a run: its outcome.',
    ),
});
export type LogEntry = z.infer<typeof logEntrySchema>;

export const logPageSchema = z.object({
  entries: z.array(logEntrySchema),
  cursor: z.string().describe('Give it as `after` to get what follows.'),
  more: z.boolean().describe('Whether further entries are there already.'),
  ended: z.boolean().describe('Whether the turn has ended.'),
});
export type LogPage = z.infer<typeof logPageSchema>;

export const logQuerySchema = z.strictObject({
  after: z
    .string()
    .regex(/^\d{1,15}\.\d{1,15}$/, 'expected the cursor of an earlier page')
    .optional(),
});
