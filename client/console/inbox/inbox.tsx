import { CheckCheck, ChevronRight } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { TurnSummary } from '../../../contract/console';
import { clock, counted, figure } from '../format';
import { useAction } from '../host/action';
import { type Turns, useTurns } from '../host/queries';
import { post } from '../host/request';
import { useKeys } from '../keys';
import { Button } from '../parts/button';
import { Dialog } from '../parts/dialog';
import { Logo } from '../parts/logo';
import { ActionProblem, Problem } from '../parts/problem';
import { useSteady } from '../parts/steady';
import { useStored } from '../stored';
import { type FilterProps, Filters, NO_FILTER } from './filters';
import { TurnRow } from './turn-row';

const PAGE = 30;

function moveFocus(step: 1 | -1): void {
  const links = [...document.querySelectorAll<HTMLElement>('.turn-title')];
  const at = links.findIndex((link) => link.closest('li')?.contains(document.activeElement));
  links[Math.max(0, at + step)]?.focus();
}

function markFocused(): void {
  const button = document.activeElement?.closest('.turn-row')?.querySelector<HTMLElement>('.mark');
  if (button) moveFocus(1);
  button?.click();
}

/** Such as "2 running, 1 waiting. The quota returns at 03:40." */
function gistOf(turns: TurnSummary[]): string {
  const counts = ['running', 'waiting', 'queued'].flatMap((state) => {
    const count = turns.filter((turn) => turn.state === state).length;
    return count > 0 ? `${count} ${state}` : [];
  });
  const reset = turns.find(({ expectedResetAt }) => expectedResetAt)?.expectedResetAt;
  return [...counts, ...(reset ? [`quota returns at ${clock(reset)}`] : [])].join(' · ');
}

export function Inbox({ filter, setFilter, onNewJob }: FilterProps & { onNewJob: () => void }): ReactNode {
  const isFiltered = Object.values(filter).some(Boolean);
  const [showsActive, setShowsActive] = useStored<boolean>('showsActive', false);
  const [showsPast, setShowsPast] = useState(false);
  const [markThrough, setMarkThrough] = useState<number | null>(null);
  const needsYou = useTurns({ ...filter, section: 'needs_you' }, PAGE);
  const toReview = useTurns({ ...filter, section: 'to_review' }, PAGE);
  const active = useTurns({ ...filter, section: 'active' }, 100);
  const past = useTurns({ ...filter, section: 'past' }, PAGE, showsPast || isFiltered);
  useKeys({ j: () => moveFocus(1), k: () => moveFocus(-1), e: markFocused });

  const counts = toReview.data && active.data && needsYou.data?.counts;
  const error = needsYou.error ?? toReview.error ?? active.error;
  const isEmpty = counts && Object.values(counts).every((count) => count === 0);
  if (isEmpty && !isFiltered && !needsYou.isPlaceholderData) return <FirstJob onNewJob={onNewJob} />;
  return (
    <div className="scroller">
      <div className="column page inbox">
        <div className="page-head">
          <h1>Inbox</h1>
          <Filters filter={filter} setFilter={setFilter} />
        </div>
        {!counts && <Problem text={error?.message} />}
        {isEmpty && (
          <div className="empty">
            <p>No turn matches the filter.</p>
            <Button onClick={() => setFilter(NO_FILTER)}>Clear the filter</Button>
          </div>
        )}
        {counts && !isFiltered && counts.needs_you + counts.to_review === 0 && (
          <div className="empty panel">
            <CheckCheck className="good" />
            <p>Nothing needs you, and everything is reviewed.</p>
          </div>
        )}
        {counts && (
          <>
            <Section title="Needs you" count={counts.needs_you} turns={needsYou} />
            <Section title="To review" count={counts.to_review} turns={toReview}>
              {!isFiltered && counts.to_review > 1 && (
                <Button look="quiet small" onClick={() => setMarkThrough(toReview.data.turns[0]?.number ?? null)}>
                  Mark all as reviewed
                </Button>
              )}
            </Section>
            <Section
              title="In progress"
              count={counts.active}
              turns={active}
              fold={isFiltered ? undefined : [showsActive, setShowsActive]}
            >
              <span className="gist">{gistOf(active.data.turns)}</span>
            </Section>
            <Section
              title="Past"
              count={counts.past}
              turns={past}
              fold={isFiltered ? undefined : [showsPast, setShowsPast]}
            />
          </>
        )}
      </div>
      {markThrough !== null && (
        <MarkAll through={markThrough} count={counts?.to_review ?? 0} onClose={() => setMarkThrough(null)} />
      )}
    </div>
  );
}

interface SectionProps {
  title: string;
  count: number;
  turns: Turns;
  fold?: [isOpen: boolean, setOpen: (isOpen: boolean) => void];
  children?: ReactNode;
}

function Section({ title, count, turns, fold, children }: SectionProps): ReactNode {
  if (count === 0) return null;
  const [isOpen, setOpen] = fold ?? [true, null];
  const heading = (
    <>
      {title} <span className="count">{figure(count)}</span>
    </>
  );
  return (
    <section aria-label={title}>
      <div className="section-head">
        <h2>
          {setOpen ? (
            <button type="button" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
              {heading}
              <ChevronRight className="chevron" />
            </button>
          ) : (
            heading
          )}
        </h2>
        {children}
      </div>
      {isOpen && !!turns.data?.turns.length && <Rows turns={turns.data.turns} />}
      {isOpen && turns.hasNextPage && (
        <Button look="quiet more" onClick={() => void turns.fetchNextPage()}>
          Show more
        </Button>
      )}
    </section>
  );
}

function Rows({ turns }: { turns: TurnSummary[] }): ReactNode {
  const steady = useSteady(turns.map(({ turn, needs, approval }) => [turn, needs, approval?.id]).join());
  return (
    <ul className="panel" {...steady}>
      {turns.map((summary) => (
        <TurnRow key={summary.turn} summary={summary} />
      ))}
    </ul>
  );
}

function MarkAll({ through, count, onClose }: { through: number; count: number; onClose: () => void }): ReactNode {
  const action = useAction();
  return (
    <Dialog title={`Mark ${counted(count, 'turn')} as reviewed?`} onClose={onClose}>
      <div className="dialog-body">
        <p>They move to Past. Nothing is merged or discarded.</p>
        <ActionProblem action={action} />
      </div>
      <div className="dialog-foot">
        <Button onClick={onClose}>Cancel</Button>
        <Button
          look="primary"
          data-focus
          onClick={() => action.run(() => post('/v1/reviewed', { through }).then(onClose))}
        >
          Mark all
        </Button>
      </div>
    </Dialog>
  );
}

function FirstJob({ onNewJob }: { onNewJob: () => void }): ReactNode {
  return (
    <div className="empty first-job">
      <Logo />
      <h1>Nothing here yet</h1>
      <p>Hand Codex a job from a repository, and walk away. What it needs and what it did will be here.</p>
      <pre className="code">turnkeep send --new --worktree --until "npm test" "Upgrade to React 19"</pre>
      <Button onClick={onNewJob}>Or write the job here</Button>
    </div>
  );
}
