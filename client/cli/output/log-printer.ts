import type { LogEntry } from '../../../contract/jobs/log';
import type { RunKind, RunOutcome } from '../../../contract/states';
import { diffLine } from './diffs';
import { inert, paint, type Style } from './terminal';
import { clock, commandEnding, RUN_BEGAN, RUN_ENDED } from './wording';

const MARGIN = '    ';

/** Puts a log in words. Whatever the agent or a command wrote is indented, so it cannot pass for a line of the log. */
export class LogPrinter {
  private last: LogEntry | null = null;

  linesOf(entry: LogEntry): string[] {
    const { last } = this;
    const { kind, text, output, outcome, exitCode } = entry;
    const block = (words: string | null, styled = (line: string): string => line): string[] =>
      words?.trim()
        ? inert(words.trimEnd())
            .split('\n')
            .map((line) => MARGIN + styled(line))
        : [];
    const head = (words: string, style?: Style): string[] => {
      const [first = '', ...rest] = inert(words).split('\n');
      return [
        `${paint(clock(entry.at), 'dim')}  ${paint(first, style)}`,
        ...rest.map((line) => MARGIN + paint(line, style)),
      ];
    };
    const command = (): string[] =>
      head(`${kind.startsWith('command') ? '' : kind.startsWith('check') ? 'check ' : 'set-up '}$ ${text}`, 'cyan');
    if (kind !== 'state') this.last = entry;

    switch (kind) {
      case 'request':
        return [...(last ? [''] : []), ...head(entry.turn, 'bold'), ...block(text)];
      case 'state':
        return text === 'running' || text === 'queued' ? [] : [...head(text, 'bold'), ...block(output)];
      case 'run_started':
        return head(RUN_BEGAN[text as RunKind], 'dim');
      case 'run_ended':
        return [...head(RUN_ENDED[outcome as RunOutcome], 'dim'), ...block(output)];
      case 'command_started':
      case 'check_started':
      case 'setup_started':
        return command();
      case 'command':
      case 'check':
      case 'setup': {
        const isUnderItsStart = last?.kind === `${kind}_started` && last.text === text;
        return [
          ...(isUnderItsStart ? [] : command()),
          ...block(output),
          MARGIN + paint(`[${commandEnding(entry)}]`, exitCode === 0 ? 'dim' : 'red'),
        ];
      }
      case 'patch':
        return [
          ...head(`patch${outcome === 'completed' ? '' : ` (${outcome ?? 'cut short'})`}: ${text}`, 'green'),
          ...block(output, diffLine),
        ];
      case 'answer':
        if (outcome === 'sent') return [...head('answer', 'bold'), ...block(text)];
        return [...head('answer, kept back for the check'), ...block(text)];
      case 'approval':
        return outcome === 'asked'
          ? [...head('Codex asks for approval', 'yellow'), ...block(text), ...block(output)]
          : head(outcome ?? '', 'yellow');
      case 'handoff':
        return head(`handed on as ${text}`);
      default:
        return [
          ...head({ message: 'Codex says', steer: 'steer', resume: 'resumed', note: 'note' }[kind]),
          ...block(text),
        ];
    }
  }
}
