/** Looking at a job's work, and landing it or throwing it away. */
import { z } from 'zod';
import { changesSchema } from '../turn';

export const changeListSchema = z.object({
  insertions: z.number(),
  deletions: z.number(),
  files: z.array(
    z.object({
      path: z.string().describe("From the repository's top folder."),
      from: z.string().nullable().describe('Its earlier path, if it was renamed.'),
      insertions: z.number().nullable().describe('Null for a binary or very large file.'),
      deletions: z.number().nullable(),
    }),
  ),
});
export type ChangeList = z.infer<typeof changeListSchema>;

export const mergeOptionsSchema = z.strictObject({
  into: z.string().max(1000).optional().describe('A branch, in place of the one that the job came from.'),
  message: z.string().min(1).max(65_536).optional().describe('For the commit. By default it lists the requests.'),
  force: z.boolean().optional().describe('Merge although the check has not passed. A held turn is stopped.'),
  sign: z.boolean().optional().describe('False leaves the commit unsigned, whatever `commit.gpgsign` says.'),
  resolve: z.boolean().optional().describe('On a conflict, send the agent a turn to resolve it.'),
});
export type MergeOptions = z.infer<typeof mergeOptionsSchema>;

export const mergedSchema = z.object({
  outcome: z.enum(['merged', 'unchanged', 'conflict']).describe('Only `merged` has changed the branch.'),
  conversation: z.string(),
  into: z.string(),
  commit: z.string().nullable(),
  changes: changesSchema.nullable(),
  conflicts: z.array(z.string()),
  resolving: z.string().nullable().describe('The turn that was sent to resolve them.'),
  warnings: z.array(z.string()),
});
export type Merged = z.infer<typeof mergedSchema>;

export const removalSchema = z.object({
  conversation: z.string(),
  why: z.enum(['merged', 'discarded', 'unchanged']),
  repository: z.string(),
  snapshot: z.string().nullable().describe('The commit that keeps its files.'),
  kept: z.string().nullable().describe('Why the worktree was not removed.'),
});
export type Removal = z.infer<typeof removalSchema>;

export const cleanOptionsSchema = z.strictObject({ dryRun: z.boolean().optional() });

export const leftRunningSchema = z.object({
  turn: z.string(),
  command: z.string().nullable(),
  pid: z.number(),
  since: z.iso.datetime(),
});
export type LeftRunning = z.infer<typeof leftRunningSchema>;

export const openedThreadSchema = z.object({
  thread: z.string().describe('For `codex resume`.'),
  workspace: z.string(),
  program: z.string().describe("The host's Codex."),
  codexHome: z.string(),
});
export type OpenedThread = z.infer<typeof openedThreadSchema>;
