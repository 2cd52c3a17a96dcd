/** The screen of one conversation: its head, and either its transcript or its changes. */
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { Bot, Check, Folder, GitBranch, GitMerge } from 'lucide-react';
import { type ReactNode, useMemo, useState } from 'react';
import type { ConversationView } from '../../../contract/console';
import type { ChangeList } from '../../../contract/jobs/review';
import { addressOf, goTo, type Place } from '../addresses';
import { Changes } from '../changes/changes';
import { Discard, Merge } from '../changes/landing';
import { baseName } from '../format';
import { useAction } from '../host/action';
import { useTurns } from '../host/queries';
import { get, post } from '../host/request';
import { useKeys } from '../keys';
import { Button } from '../parts/button';
import { ActionProblem, Problem } from '../parts/problem';
import { Size } from '../parts/size';
import { StatusLabel } from '../parts/status';
import { Composer } from './composer';
import { Transcript } from './transcript';

const PAGE = 10;

function focusReply(): void {
  document.querySelector<HTMLElement>('.reply textarea, .composer textarea')?.focus();
}

export function Job({ screen, conversation, turn }: Extract<Place, { conversation: string }>): ReactNode {
  const path = `/v1/conversations/${conversation}`;
  const about = useQuery({ queryKey: ['conversation', conversation], queryFn: () => get<ConversationView>(path) });
  const pages = useTurns({ conversation }, PAGE);
  const turns = useMemo(() => pages.data?.turns.toReversed() ?? [], [pages.data]);
  // A turn far back in a long conversation is shown alone.
  const isFarBack = turn !== undefined && pages.hasNextPage && !turns.some((each) => each.turn === turn);
  const found = useTurns({ conversation, text: turn }, 200, isFarBack).data?.turns.find((each) => each.turn === turn);
  const shown = useMemo(() => (isFarBack && found ? [found] : turns), [isFarBack, found, turns]);
  // Comparing the files is costly, so it is done again only when a turn starts, pauses or ends.
  const version = turns.map(({ number, state, review }) => `${number} ${state} ${review ?? ''}`).join();
  const changes = useQuery({
    queryKey: ['changes', conversation, version],
    queryFn: () => get<ChangeList>(`${path}/changes`),
    placeholderData: keepPreviousData,
    enabled: turns.length > 0,
    gcTime: 0,
  });
  const [dialog, setDialog] = useState<'merge' | 'discard' | null>(null);
  const [sends, setSends] = useState(0);
  const action = useAction();
  useKeys({ d: () => goTo(addressOf(screen === 'changes' ? 'conversation' : 'changes', conversation)), r: focusReply });

  const [first, latest] = [turns[0], turns.at(-1)];
  if (!about.data || !first || !latest)
    return (
      <div className="column page">
        <Problem text={(about.error ?? pages.error)?.message} />
      </div>
    );
  const { agent, repository, branch, baseBranch } = about.data;
  const current = turns.find(({ endedAt }) => endedAt === null) ?? latest;
  const check = turns.findLast((each) => each.check)?.check?.command;
  const markReviewed = (): void => action.run(() => post('/v1/reviewed', { conversation }).then(() => goTo('#/')));
  const landing = { about: about.data, changes: changes.data, latest, onClose: () => setDialog(null) };
  return (
    <>
      <div className="job-head">
        <div className="job-title">
          <h1 title={first.title}>{first.title || conversation}</h1>
          <div className="job-facts">
            <StatusLabel summary={current} />
            {repository && (
              <span title={repository}>
                <Folder /> {baseName(repository)}
              </span>
            )}
            <span>
              {branch ? (
                <>
                  <GitBranch /> {branch}
                </>
              ) : (
                conversation
              )}
            </span>
            <span className="wide-only">
              <Bot /> {agent}
            </span>
          </div>
        </div>
        <div className="buttons">
          {turns.some(({ section }) => section === 'to_review') && (
            <Button onClick={markReviewed}>
              <Check /> Mark reviewed
            </Button>
          )}
          {branch && latest.review === null && (
            <>
              <Button onClick={() => setDialog('discard')}>Discard</Button>
              <Button look={current.state === 'completed' ? 'primary' : ''} onClick={() => setDialog('merge')}>
                <GitMerge /> Merge{baseBranch && <span className="wide-only clipped">into {baseBranch}</span>}
              </Button>
            </>
          )}
        </div>
        <nav aria-label="Conversation" className="tabs">
          <a
            href={addressOf('conversation', conversation)}
            aria-current={screen === 'conversation' ? 'page' : undefined}
          >
            Conversation
          </a>
          <a href={addressOf('changes', conversation)} aria-current={screen === 'changes' ? 'page' : undefined}>
            Changes {!!changes.data?.files.length && <Size {...changes.data} />}
          </a>
        </nav>
        <ActionProblem action={action} />
      </div>
      {screen === 'changes' ? (
        <Changes {...{ conversation, turn, turns, version, check }} />
      ) : (
        <>
          <Transcript key={sends} turns={shown} target={turn === latest.turn ? undefined : turn}>
            {shown !== turns ? (
              <a className="button quiet more" href={addressOf('conversation', conversation)}>
                Show the latest turns
              </a>
            ) : (
              pages.hasNextPage && (
                <Button look="quiet more" onClick={() => void pages.fetchNextPage()}>
                  Show earlier turns
                </Button>
              )
            )}
          </Transcript>
          <Composer
            {...{ conversation, turns, check }}
            onSent={() => {
              if (turn !== undefined) goTo(addressOf('conversation', conversation));
              setSends(sends + 1);
            }}
          />
        </>
      )}
      {dialog === 'merge' && <Merge {...landing} />}
      {dialog === 'discard' && <Discard {...landing} />}
    </>
  );
}
