/** What stands below a turn's log: the message being written, what it needs, and how it went. */
import type { ReactNode } from 'react';
import type { TurnSummary } from '../../../contract/console';
import { isFinal } from '../../../contract/states';
import { addressOf } from '../addresses';
import { counted, tokensSpent } from '../format';
import { useAction } from '../host/action';
import { useDeltas } from '../host/deltas';
import { post } from '../host/request';
import { Button } from '../parts/button';
import { Markdown } from '../parts/markdown';
import { Needs } from '../parts/needs';
import { OutsideLink } from '../parts/outside-link';
import { ActionProblem, Words } from '../parts/problem';
import { Size } from '../parts/size';
import { StatusIcon } from '../parts/status';
import { activityOf, standingOf } from '../standing';
import type { Story } from './story';
import { Timeline } from './timeline';

/** The log cuts a long message. */
const COMPARED_LENGTH = 1000;

export function Writing({ turn, story }: { turn: string; story: Story }): ReactNode {
  const text = useDeltas()[turn]?.trim();
  const last = story.log.findLast(({ kind }) => kind === 'message' || kind === 'answer');
  if (!text || last?.text.trimStart().startsWith(text.slice(0, COMPARED_LENGTH))) return null;
  return (
    <article className="said answer" aria-busy="true">
      <Markdown text={text} />
    </article>
  );
}

export function TurnEnd({ summary, story: { view, timeline } }: { summary: TurnSummary; story: Story }): ReactNode {
  const { turn, number, state, section, detail, changes, tokens, link, approval } = summary;
  const action = useAction();
  const ask = (verb: string) => () => action.run(() => post(`/v1/turns/${turn}/${verb}`));
  const blocked = view.handoffs.filter((handoff) => handoff.state === 'blocked');
  const remarks = {
    'What Codex found': state === 'held' ? view.findings : null,
    'Left unfinished': view.unfinished,
    'Blocked handoffs': blocked.map(({ to, reason }) => `To ${to}: ${reason ?? ''}`).join('\n'),
  };
  const isStopInNeeds = summary.needs === 'hold' || summary.needs === 'check';
  return (
    <section className="panel turn-end" aria-label={`Turn ${number}`}>
      <div className="outcome">
        <StatusIcon summary={summary} />
        <strong>{section === 'active' && state !== 'running' ? activityOf(summary) : standingOf(summary).words}</strong>
        <span className="grow" />
        {!!changes?.files && (
          <a href={addressOf('changes', turn)}>
            {counted(changes.files, 'file')} <Size {...changes} />
          </a>
        )}
        {tokensSpent(tokens) && <span>{tokensSpent(tokens)}</span>}
        {link && <OutsideLink href={link}>Temporal</OutsideLink>}
        {state === 'waiting' && (
          <Button look="small" onClick={ask('resume')}>
            Try now
          </Button>
        )}
        {!isFinal(state) && !isStopInNeeds && (
          <Button look="small" onClick={ask('stop')}>
            Stop
          </Button>
        )}
      </div>
      <ActionProblem action={action} />
      {section !== 'needs_you' && (state === 'failed' || state === 'withdrawn' || state === 'waiting') && detail && (
        <p>
          <Words text={detail} />
        </p>
      )}
      {Object.entries(remarks).map(
        ([title, text]) =>
          text && (
            <p key={title} className="plain">
              <strong>{title}.</strong> {text}
            </p>
          ),
      )}
      {section === 'needs_you' && (
        <Needs
          summary={summary}
          wholeSubject={view.approval?.id === approval?.id ? view.approval?.subject : undefined}
        />
      )}
      <Timeline timeline={timeline} />
    </section>
  );
}
