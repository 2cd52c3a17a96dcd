import { randomUUID } from 'node:crypto';
import type { Channel } from './model-channels';
import type { Move } from './moves';

type Item = Record<string, unknown>;

const USAGE = {
  input_tokens: 100,
  input_tokens_details: { cached_tokens: 20 },
  output_tokens: 10,
  output_tokens_details: { reasoning_tokens: 2 },
  total_tokens: 110,
};

/** Plays the moves as one response of the Responses API. Null unless that response completes. */
export async function respond(
  channel: Channel,
  moves: Move[],
  codeMode: boolean,
): Promise<{ id: string; output: Item[] } | null> {
  const [first] = moves;
  if (first?.kind === 'http-error') {
    channel.refuse(first);
    return null;
  }

  const id = newId('resp');
  const output: Item[] = [];
  let usage = USAGE;
  channel.send({ type: 'response.created', response: { id } });
  for (const move of moves) {
    switch (move.kind) {
      case 'http-error':
        throw new Error('httpError() and usageLimit() must be the first move of a response.');
      case 'hang':
        return null;
      case 'cut':
        channel.cut();
        return null;
      case 'event':
        channel.send(move.event);
        if (!/^response\.(failed|incomplete)$/.test(move.event.type)) break;
        channel.end();
        return null;
      case 'usage':
        usage = { ...USAGE, input_tokens: move.inputTokens, total_tokens: move.inputTokens + USAGE.output_tokens };
        break;
      default: {
        const item = move.kind === 'say' ? await streamMessage(channel, move) : itemOf(move, codeMode);
        output.push(item);
        channel.send({ type: 'response.output_item.done', item });
      }
    }
  }
  channel.send({ type: 'response.completed', response: { id, usage } });
  channel.end();
  return { id, output };
}

async function streamMessage(channel: Channel, move: Extract<Move, { kind: 'say' }>): Promise<Item> {
  const message = { type: 'message', role: 'assistant', id: newId('msg'), phase: move.phase };
  channel.send({ type: 'response.output_item.added', item: { ...message, content: [] } });
  for await (const delta of move.deltas ?? [move.text]) {
    if (!channel.isOpen) break;
    channel.send({ type: 'response.output_text.delta', delta });
  }
  return { ...message, content: [{ type: 'output_text', text: move.text }] };
}

function itemOf(move: Extract<Move, { kind: 'run' | 'patch' | 'script' | 'call' | 'item' }>, codeMode: boolean): Item {
  switch (move.kind) {
    case 'run': {
      const args = {
        cmd: move.cmd,
        // A login shell reads the user's profile, which is slow and differs between machines.
        login: false,
        workdir: move.workdir,
        yield_time_ms: move.yieldMs,
        ...(move.escalate !== undefined && { sandbox_permissions: 'require_escalated', justification: move.escalate }),
      };
      return codeMode ? scriptCalling('exec_command', args) : functionCall('exec_command', args);
    }
    case 'patch':
      return codeMode ? scriptCalling('apply_patch', move.text) : customCall('apply_patch', move.text);
    case 'script':
      return customCall('exec', move.source);
    case 'call':
      return functionCall(move.name, move.args);
    case 'item':
      return move.item;
  }
}

function scriptCalling(tool: string, argument: unknown): Item {
  return customCall('exec', `text(await tools.${tool}(${JSON.stringify(argument)}))`);
}

function functionCall(name: string, args: unknown): Item {
  return { type: 'function_call', call_id: newId('call'), name, arguments: JSON.stringify(args) };
}

function customCall(name: string, input: string): Item {
  return { type: 'custom_tool_call', call_id: newId('call'), name, input };
}

function newId(prefix: string): string {
  return `${prefix}_${randomUUID().replaceAll('-', '')}`;
}
