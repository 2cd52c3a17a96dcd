import type { TurnEvent } from '../../../contract/events';
import { bareCommand } from '../../../contract/shell-words';
import { oneLine, tell } from './terminal';
import { commandEnding, indent, shortPath } from './wording';

const OUTPUT_LINES = 5;
const LINE_LENGTH = 300;

/** Shows a turn's commands, the end of their output, and its changed files, as they happen. */
export class WorkPrinter {
  private lastCommand: string | null = null;

  constructor(private readonly workspace: string) {}

  print(event: Extract<TurnEvent, { command: string } | { paths: string[] }>): void {
    if (event.type === 'files_changed') {
      for (const path of event.paths) tell(`~ ${oneLine(shortPath(path, this.workspace))}`, 'green');
      return;
    }
    const label = { check: 'check ', setup: 'set-up ', command_started: '', command_ended: '' }[event.type];
    const isStart = event.type === 'command_started' || ('outcome' in event && event.outcome === null);
    if (isStart || event.command !== this.lastCommand)
      tell(`${label}$ ${cut(oneLine(bareCommand(event.command)))}`, 'cyan');
    this.lastCommand = event.command;
    if (event.type === 'command_started' || isStart) return;
    const output = event.output?.trimEnd() ?? '';
    if (output !== '') tell(indent(output.split(/\r?\n/).slice(-OUTPUT_LINES).map(cut).join('\n')), 'dim');
    if ('outcome' in event) tell(`  ${commandEnding(event)}`, event.exitCode === 0 ? 'green' : 'red');
    else if (event.exitCode) tell(`  exit ${event.exitCode}`, 'red');
  }
}

function cut(line: string): string {
  return line.length > LINE_LENGTH ? `${line.slice(0, LINE_LENGTH)}…` : line;
}
