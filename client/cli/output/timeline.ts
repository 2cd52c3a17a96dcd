/** What happened in a turn, a line for each thing. */
import { z } from 'zod';
import type { JournalRecord } from '../../../contract/events';
import type { LogEntry } from '../../../contract/jobs/log';
import { bareCommand } from '../../../contract/shell-words';
import { RUN_KINDS, RUN_OUTCOMES } from '../../../contract/states';
import { statusSchema, type TurnView } from '../../../contract/turn';
import { fit } from './table';
import { columnsOf, oneLine, paint } from './terminal';
import { clock, commandEnding, RUN_BEGAN, RUN_ENDED, stateOf, STYLE_OF } from './wording';

const status = statusSchema.pick({ state: true, reason: true, blockedBy: true });
const runReserved = z.object({ kind: z.enum(RUN_KINDS) });
const runEnded = z.object({
  outcome: z.enum(RUN_OUTCOMES),
  error: z.string().nullable().catch(null),
  commands: z.array(z.object({ command: z.string(), exitCode: z.number().nullable() })).catch([]),
});

type Command = Pick<LogEntry, 'at' | 'kind' | 'text' | 'exitCode' | 'outcome'>;

interface Line {
  at: string;
  text: string;
  /** The agent's commands stand beneath their run, with no time of their own. */
  isBeneath?: boolean;
}

/** `log` is null for a host of an earlier release. */
export function timelineOf(view: TurnView, records: JournalRecord[], log: LogEntry[] | null): string[] {
  const room = columnsOf(process.stdout) - clock(view.createdAt).length - 4;
  const commands = log ? commandsIn(log, view) : records.flatMap(commandsOnRecord);
  const told = records.flatMap((record, index) => {
    const text = wordsFor(
      record,
      records.findLast(({ type }, at) => at < index && type === 'state'),
      room,
    );
    return text === null ? [] : { at: record.at, text };
  });
  return [...commandLines(commands, room), ...told]
    .sort((a, b) => Date.parse(a.at) - Date.parse(b.at))
    .map(
      ({ at, text, isBeneath }: Line) =>
        `${isBeneath ? ' '.repeat(clock(at).length) : paint(clock(at), 'dim')}  ${text}`,
    );
}

/** Each once: by its end, or by its start if it has none. */
function commandsIn(log: LogEntry[], { state, reason }: TurnView): Command[] {
  const commands: Command[] = [];
  for (const entry of log.filter(({ kind }) => /^(command|check|setup)/.test(kind))) {
    const start = commands.findLastIndex(({ kind, text }) => kind === `${entry.kind}_started` && text === entry.text);
    if (start >= 0)
      commands[start] = { ...entry, at: entry.kind === 'command' ? (commands[start] ?? entry).at : entry.at };
    else commands.push(entry);
  }
  const open = state === 'running' ? 'running' : reason === 'approval' ? 'not ended yet' : 'no end on record';
  return commands.map((command) => ({ ...command, outcome: command.outcome ?? open }));
}

function commandsOnRecord({ type, data, at }: JournalRecord): Command[] {
  const commands = type === 'run_ended' ? (runEnded.safeParse(data).data?.commands ?? []) : [];
  return commands.map(({ command, exitCode }) => ({
    at,
    kind: 'command',
    text: command,
    exitCode,
    outcome: exitCode === null ? 'cut_short' : 'exited',
  }));
}

function commandLines(commands: Command[], room: number): Line[] {
  const series: (Command & { times: number })[] = [];
  for (const command of commands) {
    const last = series.at(-1);
    const isSame =
      last?.kind === 'command' &&
      (['kind', 'text', 'exitCode', 'outcome'] as const).every((key) => last[key] === command[key]);
    if (isSame && command.exitCode !== 0) last.times++;
    else series.push({ ...command, times: 1 });
  }
  return series.map((command) => {
    const { at, kind, text, exitCode, times } = command;
    const ending = `${commandEnding(command)}${times > 1 ? `, ${times} times` : ''}`;
    const label = kind.startsWith('check') ? 'check ' : kind.startsWith('setup') ? 'set-up ' : '';
    const line = fit(`${label}$ ${oneLine(bareCommand(text))}`, room - ending.length - 2);
    return {
      at,
      isBeneath: label === '',
      text: `${line}  ${paint(ending, exitCode === 0 || kind.endsWith('_started') ? 'dim' : 'red')}`,
    };
  });
}

function wordsFor({ type, data }: JournalRecord, stateBefore: JournalRecord | undefined, room: number): string | null {
  if (type === 'admitted') return 'received';
  if (type === 'run_reserved') return RUN_BEGAN[runReserved.safeParse(data).data?.kind ?? 'first'];
  if (type === 'reviewed') return typeof data.into === 'string' ? `merged into ${oneLine(data.into)}` : 'discarded';
  const run = type === 'run_ended' ? runEnded.safeParse(data).data : undefined;
  if (run) return fit(oneLine(`${RUN_ENDED[run.outcome]}${run.error ? ` (${run.error})` : ''}`), room);

  const now = type === 'state' ? status.safeParse(data).data : undefined;
  const before = status.safeParse(stateBefore?.data).data;
  if (!now || JSON.stringify(now) === JSON.stringify(before) || (now.state === 'queued' && now.reason === null))
    return null;
  if (now.state === 'running') return before?.reason ? (before.state === 'queued' ? 'running' : 'running again') : null;
  return paint(oneLine(stateOf(now) + (now.blockedBy ? `, behind ${now.blockedBy}` : '')), STYLE_OF[now.state]);
}
