/** What a turn's log gets of Codex's items, and of the commands that have none. */
import { bareCommand } from '../../../contract/shell-words';
import { splitAnswer } from '../../answer/report';
import type { LogItem } from '../../journal/log/log';
import type { RolloutTail } from '../rollout/rollout';
import type { Item } from '../server/protocol';
import { asideOf } from './answers';
import { changedPaths } from './changed-paths';

/** Answers, and what the model sends to the user in mid-run, are records of their own. */
export function logItemOf(item: Item, workspace: string): LogItem | null {
  const { type, id, status, exitCode = null } = item;
  if (type === 'agentMessage' && item.phase === 'commentary' && item.text && !asideOf(item))
    return { id, kind: 'message', text: splitAnswer(item.text).prose };
  if (type === 'commandExecution') {
    const text = bareCommand(item.command ?? '');
    if (status === 'inProgress') return { id, kind: 'command_started', text };
    if (status === 'declined') return { id, kind: 'command', text, outcome: 'denied' };
    return {
      id,
      kind: 'command',
      text,
      exitCode,
      output: item.aggregatedOutput,
      outcome: exitCode === null ? 'cut_short' : 'exited',
    };
  }
  if (status === 'inProgress') return null;
  if (type === 'mcpToolCall') {
    const text = `MCP ${String(item.server)}.${String(item.tool)} ${JSON.stringify(item.arguments ?? {})}`;
    return { id, kind: 'note', text, outcome: status ?? null };
  }
  if (type !== 'fileChange') return null;
  const paths = changedPaths([{ ...item, status: null }], workspace);
  const output = item.changes?.map(({ diff }) => diff).join('\n');
  return {
    id,
    kind: 'patch',
    text: paths.join(', '),
    output,
    outcome: status === 'declined' ? 'denied' : (status ?? null),
  };
}

/** Codex keeps no item of a command that fails at once in a way that looks like the sandbox's doing. */
export function refusedCommands({ itemlessCommands }: Pick<RolloutTail, 'itemlessCommands'>): LogItem[] {
  return itemlessCommands.flatMap(({ command, exitCode }, index): LogItem[] => {
    if (command === null && exitCode === null) return [];
    const text = command ?? '(a command in a script)';
    return [
      {
        id: `itemless-${index}`,
        kind: 'command',
        text,
        exitCode,
        outcome: exitCode === null ? 'unrecorded' : 'refused',
      },
    ];
  });
}

export function logOfRun(items: Item[], tail: RolloutTail | null, workspace: string, isCompleted: boolean): LogItem[] {
  const unended = isCompleted
    ? []
    : (tail?.unendedCalls ?? []).filter(({ id }) => !items.some((item) => item.id === id));
  return [
    ...items.flatMap((item) => logItemOf(item, workspace) ?? []),
    ...(tail ? refusedCommands(tail) : []),
    ...unended.map(({ id, text }): LogItem => ({ id, kind: 'command', text, outcome: 'cut_short' })),
  ];
}
