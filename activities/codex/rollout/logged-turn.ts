/** One native turn as the rollout file has it, with its items in the protocol's shape. */
import { createReadStream } from 'node:fs';
import { z } from 'zod';
import { shellWord } from '../../../contract/shell-words';
import type { Dispatch } from '../../journal/runs/runs';
import { parseOrNull } from '../../os/parse-or-null';
import { type Item, itemSchema } from '../server/protocol';
import { sizeOf } from './kept';
import { linesOf } from './rollout';

const LoggedItem = itemSchema.pick({ type: true, id: true, phase: true, delivery: true, questions: true }).extend({
  client_id: z.string().nullish(),
  content: z.array(z.object({ text: z.string().catch('') })).catch([]),
  command: z.array(z.string()).catch([]),
  status: z.string().nullish().catch(null),
  exit_code: z.number().nullish(),
  aggregated_output: z.string().nullish(),
  changes: z.record(z.string(), z.object({ unified_diff: z.string().catch('') })).catch({}),
});

const Line = z.object({
  payload: z.discriminatedUnion('type', [
    z.object({
      type: z.literal('item_completed'),
      turn_id: z.string(),
      item: LoggedItem,
      started_at_ms: z.number().nullish(),
      completed_at_ms: z.number().nullish(),
    }),
    z.object({ type: z.literal('task_complete'), turn_id: z.string(), error: z.unknown().optional() }),
  ]),
});

export async function readLoggedTurn(
  { rollout, offset }: Pick<Dispatch, 'rollout' | 'offset'>,
  id: string,
): Promise<{ items: Item[]; isCompleted: boolean }> {
  const items: Item[] = [];
  if (sizeOf(rollout) === null) return { items, isCompleted: false };
  let isCompleted = false;
  for await (const text of linesOf(createReadStream(rollout, { start: offset, encoding: 'utf8' }))) {
    const event = text.includes(id) ? parseOrNull(Line, text)?.payload : undefined;
    if (event?.turn_id !== id) continue;
    if (event.type === 'item_completed')
      items.push({ ...itemOf(event.item), startedAtMs: event.started_at_ms, completedAtMs: event.completed_at_ms });
    else isCompleted = !event.error;
  }
  return { items, isCompleted };
}

function itemOf({ type, id, status, phase, delivery, questions, ...rest }: z.infer<typeof LoggedItem>): Item {
  const item = { id, status, type: type.replace(/^./, (first) => first.toLowerCase()) };
  switch (type) {
    case 'UserMessage':
      return { ...item, clientId: rest.client_id };
    case 'AgentMessage':
      return { ...item, phase, delivery, questions, text: rest.content.map(({ text }) => text).join('') };
    case 'CommandExecution': {
      const command = rest.command.map(shellWord).join(' ');
      return { ...item, command, exitCode: rest.exit_code, aggregatedOutput: rest.aggregated_output };
    }
    case 'FileChange':
      return {
        ...item,
        changes: Object.entries(rest.changes).map(([path, change]) => ({ path, diff: change.unified_diff })),
      };
    case 'McpToolCall':
      return { ...item, server: rest.server, tool: rest.tool, arguments: rest.arguments };
    default:
      return item;
  }
}
