/** The entries of a log that are words: requests, answers, and the things that happened between them. */
import { useQuery } from '@tanstack/react-query';
import {
  CirclePause,
  Forward,
  GitMerge,
  Info,
  type LucideIcon,
  Play,
  RotateCw,
  ShieldQuestion,
  TriangleAlert,
} from 'lucide-react';
import type { ReactNode } from 'react';
import type { TurnSummary } from '../../../contract/console';
import type { RunKind } from '../../../contract/states';
import type { TurnView } from '../../../contract/turn';
import { addressOf } from '../addresses';
import { clock, revealed, sentence } from '../format';
import { request } from '../host/request';
import { Picture } from '../parts/images';
import { Markdown } from '../parts/markdown';
import { PAUSES } from '../standing';
import type { Item } from './entries';

const RUNS: Partial<Record<string, string>> = {
  inspect: 'Codex looked at what was left, read-only',
  remainder: 'Codex took up the unfinished work',
  repair: 'Codex began to rewrite a brief',
  fix: 'Codex was sent back to fix the check',
} satisfies Record<Exclude<RunKind, 'first' | 'continue'>, string>;

interface Props {
  item: Item;
  summary: TurnSummary;
  view: TurnView;
}

/** A handoff's text is the JSON of its brief. One that the log has cut is shown as it is. */
function briefIn(text: string): string {
  try {
    const { purpose, context, acceptance } = JSON.parse(text) as Record<'purpose' | 'context', string> & {
      acceptance: string[];
    };
    return [purpose, context, '**Done when**', acceptance.map((point) => `- ${point}`).join('\n')].join('\n\n');
  } catch {
    return text;
  }
}

export function Said({ item, summary, view }: Props): ReactNode {
  const { kind, text, output, outcome, at } = item;
  const event = (Icon: LucideIcon, words: ReactNode): ReactNode => (
    <div className="event">
      <Icon />
      <p>{words}</p>
      <time dateTime={at}>{clock(at)}</time>
    </div>
  );
  const user = (verb: ReactNode, words = text, more?: ReactNode): ReactNode => (
    <article className="asked">
      <div className="byline">
        <strong>{verb}</strong>
        <time dateTime={at}>{clock(at)}</time>
      </div>
      <Markdown text={words} />
      {more}
    </article>
  );
  switch (kind) {
    case 'request':
      if (summary.parent === null) return user('Request', text, <RequestImages summary={summary} />);
      return user(
        <>
          Handed on by <a href={addressOf('conversation', summary.parent)}>{summary.parent}</a>
        </>,
        briefIn(text),
      );
    case 'steer':
      return user('You added');
    case 'resume':
      return text === '' ? event(Play, 'Resumed') : user('You replied');
    case 'message':
    case 'answer':
      return (
        <article className={`said ${outcome === 'draft' ? 'draft' : kind}`}>
          {outcome === 'draft' && <div className="byline">Kept back until the check passes</div>}
          <Markdown text={text} />
        </article>
      );
    case 'approval':
      return event(
        ShieldQuestion,
        <>
          {outcome === 'asked' ? 'Asked for approval' : sentence(outcome ?? '')}: <code>{revealed(text)}</code>
        </>,
      );
    case 'handoff':
      return event(
        Forward,
        <>
          Handed on to{' '}
          <a href={addressOf('conversation', text)}>{view.handoffs.find(({ turn }) => turn === text)?.to ?? text}</a>
        </>,
      );
    case 'run_started':
      return event(RotateCw, RUNS[text] ?? 'Codex went on');
    case 'run_ended':
      return event(TriangleAlert, `The run ended early (${outcome?.replaceAll('_', ' ') ?? ''}). ${output ?? ''}`);
    case 'state': {
      const [state = '', reason] = text.split(': ');
      if (reason === undefined)
        return event(state === 'discarded' ? Info : GitMerge, sentence(state.slice(0, 1)) + text.slice(1));
      return event(CirclePause, <span title={output ?? undefined}>{PAUSES[reason] ?? sentence(reason)}</span>);
    }
    default:
      return event(Info, text);
  }
}

function RequestImages({ summary: { turn, images } }: { summary: TurnSummary }): ReactNode {
  const read = async (_: unknown, index: number): Promise<Blob> =>
    (await request(`/v1/turns/${turn}/images/${index + 1}`)).blob();
  const { data, error } = useQuery({
    queryKey: ['images', turn],
    queryFn: () => Promise.all(Array.from({ length: images }, read)),
  });
  if (images === 0) return null;
  if (error) return <p className="fine">Its images cannot be shown. {error.message}</p>;
  return (
    <ul className="pictures sent">
      {data?.map((blob, index) => (
        <li key={index}>
          <Picture blob={blob} alt={`Image ${index + 1}`} />
        </li>
      ))}
    </ul>
  );
}
