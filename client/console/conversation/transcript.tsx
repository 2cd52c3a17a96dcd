/** A conversation's turns as one list, of which only the part in view is rendered. */
import { useQueries } from '@tanstack/react-query';
import { useVirtualizer } from '@tanstack/react-virtual';
import { ChevronRight, Layers } from 'lucide-react';
import { type ReactNode, useEffect, useLayoutEffect, useMemo, useRef, useState } from 'react';
import type { TurnSummary } from '../../../contract/console';
import { counted } from '../format';
import { Problem } from '../parts/problem';
import type { Item } from './entries';
import { Said } from './said';
import { hasFailed, Step } from './step';
import { type Story, storyQuery } from './story';
import { TurnEnd, Writing } from './turn-end';

/** More steps in a row than this are folded into one line. */
const STEPS_SHOWN = 4;
const NEAR_THE_END_PX = 40;

type Row = { key: string; summary: TurnSummary; story: Story } & (
  { kind: 'said' | 'step' | 'inner-step'; item: Item } | { kind: 'steps'; items: Item[] } | { kind: 'writing' | 'end' }
);

function rowsOf(summary: TurnSummary, story: Story, open: ReadonlySet<string>): Row[] {
  const { turn, state } = summary;
  const rowOf = (kind: 'said' | 'step' | 'inner-step', item: Item): Row => ({
    key: `${turn} ${item.index}`,
    summary,
    story,
    kind,
    item,
  });
  const rows = story.blocks.flatMap((block): Row[] => {
    if (block.kind === 'item') return [rowOf(/^(check|setup)/.test(block.item.kind) ? 'step' : 'said', block.item)];
    const { items } = block;
    if (items.length <= STEPS_SHOWN) return items.map((item) => rowOf('step', item));
    const key = `${turn} steps ${items[0]?.index ?? 0}`;
    const isLive = state === 'running' && block === story.blocks.at(-1);
    const shown = open.has(key) ? items : isLive ? items.slice(-1) : [];
    return [{ key, summary, story, kind: 'steps', items }, ...shown.map((item) => rowOf('inner-step', item))];
  });
  if (state === 'running') rows.push({ key: `${turn} writing`, summary, kind: 'writing', story });
  return [...rows, { key: `${turn} end`, summary, kind: 'end', story }];
}

interface Props {
  /** Oldest first. */
  turns: TurnSummary[];
  /** The turn to open at. Without it, the list opens at its end and follows what is added. */
  target: string | undefined;
  /** Stands above the first turn. */
  children: ReactNode;
}

export function Transcript({ turns, target, children }: Props): ReactNode {
  const { stories, error } = useQueries({
    queries: turns.map(({ turn }) => storyQuery(turn)),
    combine: (results) => ({
      stories: results.map(({ data }) => data),
      error: results.find(({ data, isError }) => isError && !data)?.error?.message,
    }),
  });
  const [open, setOpen] = useState<ReadonlySet<string>>(new Set());
  const rows = useMemo(
    () => turns.flatMap((summary, index) => (stories[index] ? rowsOf(summary, stories[index], open) : [])),
    [turns, stories, open],
  );
  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    getItemKey: useMemo(() => (index: number) => rows[index]?.key ?? index, [rows]),
    estimateSize: (index) => (rows[index]?.kind === 'said' || rows[index]?.kind === 'end' ? 90 : 28),
    overscan: 20,
  });

  const follows = useRef(target === undefined);
  const lastTop = useRef(0);
  const height = list.getTotalSize();
  const follow = (): void => {
    if (follows.current) scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  };
  useLayoutEffect(follow, [height]);
  // A phone's keyboard, or a draft that grows, would otherwise cover the end.
  useEffect(() => {
    const observer = new ResizeObserver(follow);
    if (scroller.current) observer.observe(scroller.current);
    return () => observer.disconnect();
  }, []);
  const onScroll = ({ scrollTop, scrollHeight, clientHeight }: HTMLElement): void => {
    if (scrollHeight - scrollTop - clientHeight < NEAR_THE_END_PX) follows.current = true;
    else if (scrollTop < lastTop.current) follows.current = false;
    lastTop.current = scrollTop;
  };
  const targetIndex = stories.every(Boolean) ? rows.findIndex(({ summary }) => summary.turn === target) : -1;
  const reached = useRef<string>(undefined);
  useEffect(() => {
    if (targetIndex < 0 || reached.current === target) return;
    [reached.current, follows.current] = [target, false];
    list.scrollToIndex(targetIndex, { align: 'start' });
  }, [list, target, targetIndex]);

  const toggle = (key: string): void => {
    follows.current = false;
    setOpen(new Set(open.has(key) ? [...open].filter((each) => each !== key) : [...open, key]));
  };
  return (
    <div
      ref={scroller}
      className="scroller"
      role="region"
      aria-label="Transcript"
      tabIndex={0}
      onScroll={({ currentTarget }) => onScroll(currentTarget)}
    >
      <div className="column transcript">
        {children}
        <Problem text={error} />
        <div className="virtual" style={{ height }}>
          {list.getVirtualItems().map(({ key, index, start }) => {
            const row = rows[index];
            return (
              <div
                key={key}
                ref={list.measureElement}
                data-index={index}
                className={`row-${row?.kind ?? ''}`}
                style={{ top: start }}
              >
                {row && <RowView row={row} isOpen={open.has(row.key)} toggle={() => toggle(row.key)} />}
              </div>
            );
          })}
        </div>
      </div>
    </div>
  );
}

function RowView({ row, isOpen, toggle }: { row: Row; isOpen: boolean; toggle: () => void }): ReactNode {
  const { summary } = row;
  switch (row.kind) {
    case 'said':
      return <Said item={row.item} summary={summary} view={row.story.view} />;
    case 'step':
    case 'inner-step':
      return <Step item={row.item} isRunning={summary.state === 'running'} isOpen={isOpen} toggle={toggle} />;
    case 'steps': {
      const edits = row.items.filter(({ kind }) => kind === 'patch').length;
      const commands = row.items.length - edits;
      const failed = row.items.filter(hasFailed).length;
      return (
        <button type="button" className="step steps" aria-expanded={isOpen} onClick={toggle}>
          <Layers />
          <span>
            {[commands > 0 && counted(commands, 'command'), edits > 0 && counted(edits, 'edit')]
              .filter(Boolean)
              .join(', ')}
          </span>
          <span className="bad">{failed > 0 && `${failed} failed`}</span>
          <ChevronRight className="chevron" />
        </button>
      );
    }
    case 'writing':
      return <Writing turn={summary.turn} story={row.story} />;
    case 'end':
      return <TurnEnd summary={summary} story={row.story} />;
  }
}
