import { z } from 'zod';

export const newScheduleSchema = z.strictObject({
  name: z.string(),
  cron: z.string().max(200).describe('Minute, hour, day of month, month and day of week; or `@daily`, `@every 90m`.'),
  timeZone: z.string().max(100).default('UTC').describe('An IANA name, such as Europe/Berlin.'),
  text: z.string().describe('The request of each turn.'),
  conversation: z.string().optional().describe("By default the schedule's name."),
  agent: z.string().optional(),
  workspace: z.string().optional().describe('Where a new conversation works: an absolute path on the host.'),
  cwd: z.string().optional().describe('The workspace of a new conversation, if neither it nor its agent names one.'),
  worktree: z.boolean().optional().describe('Each turn gets a conversation and a git worktree of its own.'),
  base: z.string().optional().describe('The branch, tag or commit that each worktree starts from, in place of HEAD.'),
  until: z.string().optional().describe('A shell command that must exit with 0 before each turn completes.'),
});
export type NewSchedule = z.input<typeof newScheduleSchema>;

export const scheduleSchema = z.object({
  name: z.string(),
  cron: z.string(),
  timeZone: z.string(),
  text: z.string(),
  conversation: z.string(),
  agent: z.string(),
  workspace: z.string().nullable().describe('Where its turns work, once its conversation is bound.'),
  worktree: z.boolean().describe('Each turn gets a conversation of its own, in a new worktree of `workspace`.'),
  base: z.string().nullable(),
  until: z.string().nullable(),
  problem: z.string().nullable().describe('Why its next turn would be refused.'),
  nextAt: z.iso.datetime().nullable().describe('Null while it is paused in Temporal.'),
  lastAt: z.iso.datetime().nullable(),
  started: z.number().describe('How many turns it has started.'),
  skipped: z.number().describe('How many times passed while its last turn was still open.'),
});
export type Schedule = z.infer<typeof scheduleSchema>;
