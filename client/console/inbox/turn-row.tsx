import { Check } from 'lucide-react';
import { memo, type ReactNode } from 'react';
import type { TurnSummary } from '../../../contract/console';
import { addressOf } from '../addresses';
import { baseName, tokensSpent } from '../format';
import { useAction } from '../host/action';
import { markReviewed } from '../host/turns';
import { Button } from '../parts/button';
import { Needs } from '../parts/needs';
import { ActionProblem } from '../parts/problem';
import { Size } from '../parts/size';
import { StatusIcon, StatusLabel } from '../parts/status';
import { Age } from '../parts/time';
import { activityOf } from '../standing';

/** An answer's first paragraph that is prose, without Markdown's marks. */
function gistOf(answer: string): string {
  const prose = answer.split(/\n\s*\n/).find((paragraph) => /^\s*(?![#|]|```)\S/.test(paragraph)) ?? answer;
  return prose.replace(/\*\*|`+|^#+ /gm, '');
}

function lineOf(summary: TurnSummary): string | null {
  const { section, state, excerpt, detail } = summary;
  if (section === 'active') return activityOf(summary);
  if (section !== 'to_review') return null;
  return state === 'completed' && excerpt ? gistOf(excerpt) : detail;
}

export const TurnRow = memo(function TurnRow({ summary }: { summary: TurnSummary }): ReactNode {
  const { turn, title, section, repository, conversation, changes, tokens, since, check } = summary;
  const action = useAction();
  const line = lineOf(summary);
  const isEnded = section === 'to_review' || section === 'past';
  return (
    <li className={`turn-row ${section}`}>
      <div className="turn-line">
        <StatusIcon summary={summary} />
        <div className="turn-text">
          <div>
            <a className="turn-title" href={addressOf('conversation', turn)}>
              {title || turn}
            </a>
            <span className="where" title={repository ?? undefined}>
              {repository ? baseName(repository) : conversation}
            </span>
          </div>
          {line && <p>{line}</p>}
        </div>
        <div className="turn-facts">
          <span className="standing" title={check?.command}>
            {section !== 'active' && <StatusLabel summary={summary} />}
          </span>
          {isEnded && <span className="lines">{!!changes?.files && <Size {...changes} />}</span>}
          {section !== 'needs_you' && <span className="tokens">{tokensSpent(tokens)}</span>}
          <Age at={since} />
        </div>
        {section === 'to_review' && (
          <Button
            look="quiet square mark"
            aria-label="Mark as reviewed"
            title="Mark as reviewed"
            onClick={() => action.run(() => markReviewed([summary]))}
          >
            <Check />
          </Button>
        )}
      </div>
      {section === 'needs_you' && <Needs summary={summary} />}
      <ActionProblem action={action} />
    </li>
  );
});
