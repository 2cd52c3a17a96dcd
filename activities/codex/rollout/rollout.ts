import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import type { Tokens } from '../../../contract/turn';
import { lacksDescriptors } from '../../os/files';
import { CallLedger, type CallFacts } from './calls';
import { parseRolloutLine, textsOf, type ResponseItem, type RolloutEvent } from './lines';
import { readCallOutput } from './outputs';

/** What Codex's own log of a thread shows from some point on. After a crash it shows more than the thread's items. */
export interface RolloutTail extends CallFacts {
  nativeTurns: string[];
  /** A user's text or image is there, if only as a raw message. The context that Codex adds does not count. */
  hasInput: boolean;
  clientIds: string[];
  /** The model produced something. A summary for compaction does not count. */
  hasOutput: boolean;
  /** Lines that are torn or not understood. Any of them could be a call. */
  unknownLines: number;
  /** Lines that tell of a sub-agent. What it did is in another file, so any of them could stand for an open call. */
  subAgentLines: number;
  tokens: Tokens;
  /** The reset time of an exhausted window, as the provider last reported it. */
  exhaustedUntil: number | null;
  /** The limit that this report was on. */
  limitId: string | null;
  /** The provider rejected the prompt itself. Only this file says so: the protocol files that under `other`. */
  promptRejected: boolean;
}

/** Reads from byte `offset` on. Null if the file is missing, unreadable or shorter than that. */
export async function readRollout(path: string, offset: number, end = Infinity): Promise<RolloutTail | null> {
  const reader = new TailReader();
  try {
    if ((await stat(path)).size < offset) return null;
    for await (const line of linesOf(createReadStream(path, { start: offset, end: end - 1, encoding: 'utf8' }))) {
      if (line !== '') reader.read(line);
    }
  } catch (error) {
    if (typeof error === 'object' && error !== null && 'syscall' in error && !lacksDescriptors(error)) return null;
    throw error;
  }
  return reader.tail();
}

/** Reads a file that is being written, each line once. */
export class RolloutFollower {
  private readonly reader = new TailReader();

  constructor(
    private readonly path: string,
    private offset: number,
  ) {}

  /** One call at a time. */
  async readOn(): Promise<RolloutTail> {
    let whole: string | null = null;
    // The last piece may be half a line.
    for await (const line of linesOf(createReadStream(this.path, { start: this.offset, encoding: 'utf8' }))) {
      if (whole) this.reader.read(whole);
      if (whole !== null) this.offset += Buffer.byteLength(whole) + 1;
      whole = line;
    }
    return this.reader.tail();
  }
}

/** Not `readline`: newer Nodes make it break at U+2028 too, which Codex writes unescaped. */
export async function* linesOf(chunks: AsyncIterable<string>): AsyncGenerator<string> {
  let rest = '';
  for await (const chunk of chunks) {
    const [first = '', ...others] = chunk.split('\n');
    rest += first;
    for (const next of others) {
      yield rest;
      rest = next;
    }
  }
  yield rest;
}

class TailReader {
  private readonly calls = new CallLedger();
  private readonly turnIds = new Set<string>();
  private readonly clientIds: string[] = [];
  private hasInput = false;
  private hasOutput = false;
  private unknownLines = 0;
  private subAgentLines = 0;
  private exhaustedUntil: number | null = null;
  private limitId: string | null = null;
  private promptRejected = false;
  private readonly tokens: Tokens = { input: 0, cachedInput: 0, output: 0 };

  read(text: string): void {
    const line = parseRolloutLine(text);
    if (!line) this.unknownLines += 1;
    else if (line.type.startsWith('inter_agent_')) this.subAgentLines += 1;
    else if (line.type === 'event_msg') this.event(line.payload);
    else if (line.type === 'response_item' && !line.metadata?.compaction_output) this.responseItem(line.payload);
    else if (line.type === 'token_usage_record' && line.payload.usage) {
      this.tokens.input += line.payload.usage.input_tokens;
      this.tokens.cachedInput += line.payload.usage.cached_input_tokens;
      this.tokens.output += line.payload.usage.output_tokens;
    } else if (line.type === 'world_state') {
      for (const [id, session] of Object.entries(line.payload.state.command_sessions?.sessions ?? {})) {
        if (session?.status === 'Running') this.calls.sessionListed(id);
      }
    }
  }

  tail(): RolloutTail {
    return {
      nativeTurns: [...this.turnIds],
      hasInput: this.hasInput,
      clientIds: this.clientIds,
      hasOutput: this.hasOutput,
      unknownLines: this.unknownLines,
      subAgentLines: this.subAgentLines,
      tokens: this.tokens,
      exhaustedUntil: this.exhaustedUntil,
      limitId: this.limitId,
      promptRejected: this.promptRejected,
      ...this.calls.facts(),
    };
  }

  private event(event: RolloutEvent): void {
    switch (event.type) {
      case 'task_started':
        this.turnIds.add(event.turn_id);
        break;
      case 'task_complete':
        this.promptRejected = event.error?.codex_error_info === 'invalid_prompt';
        break;
      case 'token_count': {
        const windows = [event.rate_limits?.primary, event.rate_limits?.secondary];
        const resets = windows.flatMap((each) => (each?.resets_at && each.used_percent >= 100 ? [each.resets_at] : []));
        this.exhaustedUntil = resets.length > 0 ? Math.max(...resets) * 1000 : null;
        this.limitId = event.rate_limits?.limit_id ?? null;
        break;
      }
      case 'item_completed':
        this.turnItem(event);
        break;
      default:
    }
  }

  private turnItem({ item, turn_id: turnId }: Extract<RolloutEvent, { type: 'item_completed' }>): void {
    switch (item.type) {
      case 'UserMessage':
        this.hasInput = true;
        if (item.client_id) this.clientIds.push(item.client_id);
        break;
      case 'CommandExecution':
        // An earlier run's background command writes its item whenever it ends.
        if (this.turnIds.has(turnId)) {
          this.calls.commandItem(item.id, item.process_id ?? item.id, item.exit_code ?? null);
        }
        if (item.process_id) this.calls.sessionEnded(item.process_id);
        break;
      case 'FileChange':
      case 'McpToolCall':
      case 'DynamicToolCall':
        this.calls.otherItem(item.id, item.type === 'FileChange');
        break;
      case 'CollabAgentToolCall':
      case 'SubAgentActivity':
      case 'EnteredReviewMode':
      case 'ExitedReviewMode':
        this.subAgentLines += 1;
        break;
      case 'AgentMessage':
      case 'Reasoning':
      case 'Plan':
      case 'WebSearch':
      case 'ImageGeneration':
        this.hasOutput = true;
        break;
      default:
    }
  }

  private responseItem(item: ResponseItem): void {
    switch (item.type) {
      case 'message':
        if (item.role === 'user') this.rawInput(item);
        if (item.role === 'assistant') this.hasOutput = true;
        break;
      case 'agent_message':
        this.subAgentLines += 1;
        break;
      case 'function_call':
        this.hasOutput = true;
        this.calls.call(item.call_id, item.name, item.arguments, item.namespace);
        break;
      case 'custom_tool_call':
        this.hasOutput = true;
        this.calls.call(item.call_id, item.name, item.input);
        break;
      case 'function_call_output':
      case 'custom_tool_call_output':
        // A script's `notify()` writes a further output, marked with this name, that does not end the call.
        if (item.call_id && item.name !== 'exec') this.calls.output(item.call_id, readCallOutput(textsOf(item.output)));
        break;
      case 'tool_search_call':
      case 'reasoning':
      case 'web_search_call':
      case 'image_generation_call':
        this.hasOutput = true;
        break;
      default:
    }
  }

  private rawInput(message: Extract<ResponseItem, { type: 'message' }>): void {
    const kinds = message.internal_chat_message_metadata_passthrough?.content_item_kinds;
    // A part of no known kind counts as the user's: to miss one could send a request twice.
    this.hasInput ||= message.content.some((_, index) => /^(user\.|unknown$)/.test(kinds?.[index] ?? 'unknown'));
  }
}
