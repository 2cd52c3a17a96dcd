/** What one turn changed, or the whole job. */
import { useQuery } from '@tanstack/react-query';
import { ListTree, MessageSquare, RefreshCw } from 'lucide-react';
import { type ReactNode, useState, useSyncExternalStore } from 'react';
import type { TurnSummary } from '../../../contract/console';
import { addressOf, goTo } from '../addresses';
import { counted } from '../format';
import { noAnswer, request } from '../host/request';
import { useKeys } from '../keys';
import { Button } from '../parts/button';
import { Problem, Words } from '../parts/problem';
import { useStored } from '../stored';
import { useComments } from './comment-box';
import { DiffView } from './diff-view';
import { type FileDiff, parseDiff } from './parse-diff';
import { SendComments } from './send-comments';

const MAX_LENGTH = 8_000_000;
const NARROW = matchMedia('(max-width: 760px)');

function onWidth(listener: () => void): () => void {
  NARROW.addEventListener('change', listener);
  return () => NARROW.removeEventListener('change', listener);
}

async function readDiff(path: string, signal: AbortSignal): Promise<{ files: FileDiff[]; isCut: boolean }> {
  const reader = (await request(path, { signal })).body?.pipeThrough(new TextDecoderStream()).getReader();
  let text = '';
  while (reader && text.length <= MAX_LENGTH) {
    const { done, value } = await reader.read().catch(noAnswer);
    if (done) return { files: parseDiff(text), isCut: false };
    text += value;
  }
  await reader?.cancel();
  return { files: parseDiff(text.slice(0, text.lastIndexOf('\n'))), isCut: true };
}

interface Props {
  conversation: string;
  turn: string | undefined;
  turns: TurnSummary[];
  /** Changes when the files are worth comparing again. */
  version: string;
  check: string | undefined;
}

export function Changes({ conversation, turn, turns, version, check }: Props): ReactNode {
  const path = turn === undefined ? `/v1/conversations/${conversation}/diff` : `/v1/turns/${turn}/diff`;
  const diff = useQuery({
    queryKey: ['diff', path, version],
    queryFn: ({ signal }) => readDiff(path, signal),
    placeholderData: (earlier, query) => (query?.queryKey[1] === path ? earlier : undefined),
    structuralSharing: false,
    gcTime: 0,
  });
  const [prefersSplit, setSplit] = useStored<boolean>('split', false);
  const isSplit = !useSyncExternalStore(onWidth, () => NARROW.matches) && prefersSplit;
  const [comments] = useComments(conversation);
  const [isSending, setSending] = useState(false);
  const [showsTree, setShowsTree] = useState(false);
  useKeys({ s: () => setSplit(!prefersSplit) });
  const count = comments.filter(({ text }) => text.trim() !== '').length;
  const { files = [], isCut = false } = diff.data ?? {};
  return (
    <>
      <div className="toolbar">
        <Button
          look="square narrow-only"
          aria-label="Files"
          aria-pressed={showsTree}
          onClick={() => setShowsTree(!showsTree)}
        >
          <ListTree />
        </Button>
        <select
          aria-label="Changes of"
          value={turn ?? conversation}
          onChange={({ target }) => goTo(addressOf('changes', target.value))}
        >
          <option value={conversation}>The whole job</option>
          {turn !== undefined && !turns.some((each) => each.turn === turn) && <option>{turn}</option>}
          {turns.map((each) => (
            <option key={each.turn} value={each.turn}>
              #{each.number} {each.title}
            </option>
          ))}
        </select>
        {diff.data && <span className="fine wide-only">{counted(files.length, 'file')}</span>}
        {turns.some(({ endedAt }) => endedAt === null) && (
          <Button
            look="quiet square"
            aria-label="Compare again"
            title="Compare again"
            onClick={() => void diff.refetch()}
          >
            <RefreshCw className={diff.isFetching ? 'spin' : undefined} />
          </Button>
        )}
        <span className="grow" />
        {count === 0 && files.length > 0 && <span className="fine wide-only">Click a line's number to comment</span>}
        <div className="segments wide-only">
          <Button aria-pressed={!isSplit} onClick={() => setSplit(false)}>
            Unified
          </Button>
          <Button aria-pressed={isSplit} onClick={() => setSplit(true)}>
            Split
          </Button>
        </div>
        {count > 0 && (
          <Button look="primary" onClick={() => setSending(true)}>
            <MessageSquare /> Send {counted(count, 'comment')}
          </Button>
        )}
      </div>
      {isCut && (
        <Problem
          text={`This diff is too large to show in full, and its end is left out. For all of it: \`turnkeep diff ${turn ?? conversation}\``}
        />
      )}
      {files.length > 0 ? (
        <DiffView key={path} {...{ conversation, files, isSplit, showsTree }} onPicked={() => setShowsTree(false)} />
      ) : (
        <div className="empty">
          <p>
            <Words text={diff.error?.message ?? (diff.data ? 'No file has changed.' : 'Comparing…')} />
          </p>
        </div>
      )}
      {isSending && <SendComments conversation={conversation} check={check} onClose={() => setSending(false)} />}
    </>
  );
}
