import { z } from 'zod';
import { parseOrNull } from '../../os/parse-or-null';
import type { CallOutput } from './outputs';
import { ScriptGroup, toolsIn, type ItemlessCommand } from './scripts';

export interface CallFacts {
  callIds: string[];
  /** Calls that have an output, were not cut short, and left no session or script of theirs open. */
  endedCalls: number;
  /** The calls that began something with no recorded end, in words for a person. No decision rests on them. */
  unendedCalls: { id: string; text: string }[];
  /** Calls with no output at all. Here and below, a harmless one such as a sleep does not count. */
  pendingCalls: number;
  /** Calls that an interrupt cut short, with no item to say how they ended. */
  abortedCalls: number;
  /** The process ids of command sessions with no recorded end. */
  openSessions: string[];
  /** Code-mode scripts that went to the background and were not seen to end. */
  yieldedScripts: number;
  /** Commands that ran and left no item, as one does that the sandbox seems to have denied. */
  itemlessCommands: ItemlessCommand[];
  itemlessPatches: number;
}

interface Call {
  id: string;
  name: string;
  input: string;
  isHarmless: boolean;
  group?: ScriptGroup;
  output?: CallOutput;
}

/** Tools that leave nothing behind if they are cut short, each with its namespace. */
const HARMLESS_TOOLS = [
  'clock.sleep',
  'functions.view_image',
  'functions.request_user_input_async',
  'functions.send_message_to_user_async',
];

const CommandArguments = z.object({ cmd: z.string() });
const WaitArguments = z.object({ cell_id: z.string() });

/** Follows the tool calls of a rollout, line by line, to their ends. */
export class CallLedger {
  private readonly calls: Call[] = [];
  private readonly awaitingOutput = new Map<string, Call>();
  private readonly itemIds = new Set<string>();
  private readonly yielded = new Map<string, Call>();
  /** Each open session, and the call that started it. */
  private readonly open = new Map<string, Call | undefined>();
  private readonly inherited = new Set<string>();
  /** A session's end can be written just before a stale word that it runs. Later, its id may be given out again. */
  private readonly endedSinceLastCall = new Set<string>();
  private group: ScriptGroup | undefined;

  call(id: string, name: string, input: string, namespace?: string | null): void {
    const call: Call = { id, name, input, isHarmless: HARMLESS_TOOLS.includes(`${namespace ?? 'functions'}.${name}`) };
    if (name === 'exec') {
      const live = [...this.awaitingOutput.values(), ...this.yielded.values()];
      call.group = this.group = live.find((other) => other.group)?.group ?? new ScriptGroup();
      call.group.sources.push(input);
    }
    this.calls.push(call);
    this.awaitingOutput.set(id, call);
    this.endedSinceLastCall.clear();
  }

  output(id: string, output: CallOutput): void {
    const call = this.awaitingOutput.get(id);
    if (!call) return;
    this.awaitingOutput.delete(id);
    call.output = output;
    const awaitedCell = call.name === 'wait' ? parseOrNull(WaitArguments, call.input)?.cell_id : undefined;
    if (output.cell !== null && !this.yielded.has(output.cell)) this.yielded.set(output.cell, call);
    if (awaitedCell !== undefined && output.scriptEnded) this.yielded.delete(awaitedCell);
    for (const { session } of [output, ...output.printed]) if (session !== null) this.openSession(session, call);
    this.group?.printedExitCodes.push(...output.printed.flatMap(({ exitCode }) => exitCode ?? []));
  }

  /** Codex lists the whole thread's sessions. One that is listed before any call here is an earlier run's. */
  sessionListed(processId: string): void {
    if (this.calls.length === 0) this.inherited.add(processId);
    if (!this.inherited.has(processId)) this.openSession(processId);
  }

  sessionEnded(processId: string): void {
    this.open.delete(processId);
    this.inherited.delete(processId);
    this.endedSinceLastCall.add(processId);
  }

  commandItem(id: string, processId: string, exitCode: number | null): void {
    this.itemIds.add(id);
    const startedEarlier = this.open.has(processId) && !this.group?.commands.has(processId);
    if (!startedEarlier) this.group?.commands.set(processId, exitCode);
  }

  otherItem(id: string, isPatch: boolean): void {
    this.itemIds.add(id);
    if (isPatch && this.group) this.group.patches += 1;
  }

  facts(): CallFacts {
    const itemless = this.calls.filter((call) => !this.itemIds.has(call.id));
    const aborted = itemless.filter((call) => call.output?.aborted);
    const running = this.calls.filter(({ output }) =>
      [output, ...(output?.printed ?? [])].some((result) => result?.session && this.open.has(result.session)),
    );
    const pending = this.calls.filter((call) => !call.output);
    const cutShort = [...pending, ...aborted, ...this.yielded.values()];
    const unended = new Set(cutShort.map((call) => call.group));
    const began = new Set([
      ...cutShort.filter((call) => mayHaveEffect(call) && !onlyAttends(call)),
      ...this.open.values(),
    ]);
    const groups = [...new Set(this.calls.flatMap((call) => call.group ?? []))];
    return {
      callIds: this.calls.map((call) => call.id),
      endedCalls: this.calls.length - new Set([...cutShort, ...running]).size,
      unendedCalls: this.calls.filter((call) => began.has(call)).map((call) => ({ id: call.id, text: textOf(call) })),
      pendingCalls: pending.filter(mayHaveEffect).length,
      abortedCalls: aborted.filter(mayHaveEffect).length,
      openSessions: [...this.open.keys()],
      yieldedScripts: this.yielded.size,
      itemlessCommands: [
        ...itemless.flatMap(directCommand),
        ...groups.flatMap((group) => group.itemlessCommands(!unended.has(group))),
      ],
      itemlessPatches: groups.reduce(
        (sum, group) => sum + group.itemlessPatches(!unended.has(group)),
        itemless.filter((call) => call.name === 'apply_patch' && call.output?.aborted === false).length,
      ),
    };
  }

  private openSession(processId: string, printedBy?: Call): void {
    if (this.endedSinceLastCall.has(processId) || this.open.has(processId)) return;
    this.open.set(processId, printedBy && runsCommands(printedBy) ? printedBy : this.calls.findLast(runsCommands));
    this.group?.commands.set(processId, null);
  }
}

/** The tools that a call uses: those in its script, or else its own. */
function toolsOf({ name, input }: Call): string[] {
  return name === 'exec' ? toolsIn(input) : [name];
}

function commandOf({ name, input }: Call): string | null {
  return name === 'exec_command' ? (parseOrNull(CommandArguments, input)?.cmd ?? null) : null;
}

function directCommand(call: Call): ItemlessCommand[] {
  const { name, output } = call;
  if (name !== 'exec_command' || !output || (output.exitCode === null && !output.commandFailed)) return [];
  return [{ command: commandOf(call), exitCode: output.exitCode }];
}

function mayHaveEffect(call: Call): boolean {
  return !call.isHarmless;
}

function runsCommands(call: Call): boolean {
  return toolsOf(call).includes('exec_command');
}

/** It waits for, or types into, what an earlier call started. */
function onlyAttends(call: Call): boolean {
  const tools = toolsOf(call);
  return tools.length > 0 && tools.every((tool) => tool === 'wait' || tool === 'write_stdin');
}

function textOf(call: Call): string {
  return call.group?.textOf(call.input) ?? commandOf(call) ?? `${call.name} ${call.input}`;
}
