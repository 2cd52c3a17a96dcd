import { z } from 'zod';
import type { Effect } from '../../../contract/effects';

const MAX_LABEL_LENGTH = 80;

/** A field that is missing or of no usable kind reads as null, and the item is still counted. */
const raw = z
  .union([z.string().transform(shorten), z.number(), z.boolean()])
  .nullable()
  .catch(null);
const text = z.string().catch('');

const itemSchema = z.object({
  type: z.string().transform(shorten).catch('unreadable'),
  status: raw,
  exitCode: raw,
  startedAtMs: raw,
  completedAtMs: raw,
  aggregatedOutput: z.string().nullish().catch(undefined),
  command: text,
  server: text,
  tool: text,
  changes: z.array(z.object({ path: text })).catch([]),
});

/** Describes one of Codex's thread items, whatever its shape. */
export function effectOf(item: unknown): Effect {
  const fields = itemSchema.safeParse(item).data ?? itemSchema.parse({});
  const { type, status, exitCode, startedAtMs, completedAtMs, aggregatedOutput, command, server, tool, changes } =
    fields;
  const label = command || [server, tool].filter(Boolean).join('.') || changes.map(({ path }) => path).join(', ');
  // Codex records empty output as null.
  const hasOutput = aggregatedOutput !== undefined;
  return { type, status, exitCode, startedAtMs, completedAtMs, hasOutput, label: shorten(label) };
}

/** Stands for the patches that left no item. */
export const ITEMLESS_PATCH: Effect = { ...effectOf({ type: 'fileChange' }), itemless: true };

/** A command that left no item, and is known only from the rollout file. Codex never called it completed. */
export function effectOfItemless({ command, exitCode }: { command: string; exitCode: number | null }): Effect {
  const status = exitCode === null || exitCode === 0 ? null : 'failed';
  return { ...effectOf({ type: 'commandExecution', command, status, exitCode }), itemless: true };
}

function shorten(words: string): string {
  const line = words.replace(/[\s\p{Cc}]+/gu, ' ').trim();
  if (line.length <= MAX_LABEL_LENGTH) return line;
  return `${line.slice(0, MAX_LABEL_LENGTH - 1).replace(/\p{Surrogate}$/u, '')}…`;
}
