/** A command, a patch or a check: one line, which unfolds to what it printed. */
import { ChevronRight, FilePen, FlaskConical, type LucideIcon, Package, SquareTerminal } from 'lucide-react';
import type { ReactNode } from 'react';
import { plainOutput, revealed } from '../format';
import { highlight } from '../parts/highlight';
import { Tokens } from '../parts/tokens';
import type { Item } from './entries';

const ICONS: Partial<Record<string, LucideIcon>> = { patch: FilePen, check: FlaskConical, setup: Package };
const ENDINGS: Partial<Record<string, string>> = {
  refused: 'refused by the sandbox',
  unrecorded: 'refused or never reached',
  unstartable: 'could not start',
};

export function hasFailed({ kind, exitCode, outcome }: Item): boolean {
  if (kind.endsWith('_started')) return false;
  return kind === 'patch' ? outcome !== 'completed' && outcome !== null : exitCode !== 0;
}

function endingOf(item: Item, isRunning: boolean): [words: string, tone: string] {
  const { kind, exitCode, outcome } = item;
  if (kind.endsWith('_started')) return isRunning ? ['running', 'busy'] : ['not ended', 'dim'];
  if (!hasFailed(item)) return [kind === 'check' ? 'passed' : '', 'good'];
  if (outcome === 'exited') return [`${kind === 'check' ? 'failed, ' : ''}exit ${exitCode ?? ''}`, 'bad'];
  return [ENDINGS[outcome ?? ''] ?? outcome?.replaceAll('_', ' ') ?? '', 'bad'];
}

interface Props {
  item: Item;
  isRunning: boolean;
  isOpen: boolean;
  toggle: () => void;
}

export function Step({ item, isRunning, isOpen, toggle }: Props): ReactNode {
  const kind = item.kind.replace('_started', '');
  const Icon = ICONS[kind] ?? SquareTerminal;
  const [ending, tone] = endingOf(item, isRunning);
  const output = plainOutput(item.output ?? '');
  return (
    <>
      <button type="button" className="step" aria-expanded={isOpen} onClick={toggle}>
        <Icon />
        {kind !== 'command' && <span>{{ patch: 'Edited', check: 'Check', setup: 'Set-up' }[kind]}</span>}
        <code>{revealed(item.text)}</code>
        <span className={tone}>{ending}</span>
        <ChevronRight className="chevron" />
      </button>
      {isOpen && (
        <pre className="code output" tabIndex={0}>
          {kind === 'patch' && output.startsWith('@@')
            ? highlight(output.split('\n'), 'diff').map((tokens, index) => (
                <div key={index}>
                  <Tokens tokens={tokens} />
                </div>
              ))
            : output || <span className="dim">No output</span>}
        </pre>
      )}
    </>
  );
}
