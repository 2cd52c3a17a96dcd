import type { TurnEvent } from '../../../contract/events';
import { bareCommand } from '../../../contract/shell-words';
import { oneLine, tell } from './terminal';
import { indent, shortPath } from './wording';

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
    if (event.type === 'command_started' || event.command !== this.lastCommand) {
      tell(`$ ${cut(oneLine(bareCommand(event.command)))}`, 'cyan');
    }
    this.lastCommand = event.command;
    if (event.type === 'command_started') return;
    const output = event.output?.trimEnd() ?? '';
    if (output !== '') tell(indent(output.split(/\r?\n/).slice(-OUTPUT_LINES).map(cut).join('\n')), 'dim');
    if (event.exitCode) tell(`  exit ${event.exitCode}`, 'red');
  }
}

function cut(line: string): string {
  return line.length > LINE_LENGTH ? `${line.slice(0, LINE_LENGTH)}…` : line;
}
