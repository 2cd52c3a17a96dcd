import { memo, type ReactNode, useState } from 'react';
import { figure } from '../format';
import { Tokens } from '../parts/tokens';
import { tokensOf } from './line-tokens';
import type { Hunk, Line } from './parse-diff';

/** A longer line, as of minified code, would fill the screen and stall it. */
const SHOWN_LENGTH = 2000;
const SIGNS = { same: '', added: '+', removed: '−' };

interface Props {
  path: string;
  hunk: Hunk;
  index: number | null;
  /** Which of its numbers it shows. */
  side: 'before' | 'after' | 'both';
  onComment: (path: string, line: Line) => void;
}

export const DiffLine = memo(function DiffLine({ path, hunk, index, side, onComment }: Props): ReactNode {
  const [isWhole, setWhole] = useState(false);
  const line = index === null ? undefined : hunk.lines[index];
  if (index === null || !line) return <div className="line gap" />;
  const { kind, text, before, after, lacksNewline } = line;
  const isCut = text.length > SHOWN_LENGTH && !isWhole;
  return (
    <div className={`line ${kind}`}>
      <button
        type="button"
        className="gutter"
        tabIndex={-1}
        aria-label={`Comment on ${kind === 'removed' ? 'removed ' : ''}line ${after ?? before ?? 0}`}
        onClick={() => onComment(path, line)}
      >
        {side !== 'after' && <span data-number={before} />}
        {side !== 'before' && <span data-number={after} />}
      </button>
      <span className="sign">{SIGNS[kind]}</span>
      <code>
        <Tokens tokens={isCut ? [{ text: text.slice(0, SHOWN_LENGTH) }] : tokensOf(path, hunk, index)} />
        {isCut && (
          <button type="button" className="aside" onClick={() => setWhole(true)}>
            Show {figure(text.length - SHOWN_LENGTH)} more characters
          </button>
        )}
        {lacksNewline && <span className="aside">no newline at the end</span>}
      </code>
    </div>
  );
});
