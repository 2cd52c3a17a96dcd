/** The file tree, and the diff with its comments. */
import { useVirtualizer } from '@tanstack/react-virtual';
import { ChevronRight } from 'lucide-react';
import { type ReactNode, useCallback, useMemo, useRef, useState } from 'react';
import { revealed, sentence } from '../format';
import { useKeys } from '../keys';
import { Size } from '../parts/size';
import { CommentBox, useComments, withText } from './comment-box';
import { anchorOf, keyOf } from './comments';
import { DiffLine } from './diff-line';
import { FileTree } from './file-tree';
import type { FileDiff, Line } from './parse-diff';
import { type Row, rowsOf } from './rows';

const HEIGHTS: Record<Row['kind'], number> = { file: 38, note: 44, hunk: 28, lines: 20, end: 21 };

function linesIn(row: Row | undefined): Line[] {
  if (row?.kind !== 'lines') return [];
  return [...new Set(row.cells)].flatMap((cell) => (cell === null ? [] : (row.hunk.lines[cell] ?? [])));
}

interface Props {
  conversation: string;
  files: FileDiff[];
  isSplit: boolean;
  /** A narrow screen has room for the tree or the diff. */
  showsTree: boolean;
  onPicked: () => void;
}

export function DiffView({ conversation, files, isSplit, showsTree, onPicked }: Props): ReactNode {
  const [folded, setFolded] = useState<ReadonlySet<string>>(new Set());
  const [cursor, setCursor] = useState<Row | null>(null);
  const [editing, setEditing] = useState<string | null>(null);
  const [comments, setComments] = useComments(conversation);
  const byKey = useMemo(() => new Map(comments.map((comment) => [keyOf(comment), comment])), [comments]);
  const rows = useMemo(() => rowsOf(files, isSplit, folded), [files, isSplit, folded]);
  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    getItemKey: useCallback((index: number) => `${index} ${rows[index]?.kind ?? ''}`, [rows]),
    estimateSize: (index) => HEIGHTS[rows[index]?.kind ?? 'lines'],
    overscan: 12,
    scrollPaddingEnd: HEIGHTS.lines,
  });
  const offset = list.scrollOffset ?? 0;
  const topIndex = list.getVirtualItems().find(({ end }) => end > offset + 1)?.index ?? 0;
  const top = rows[topIndex];

  // The rows and the tree are memoised, so what they call must stay the same function.
  const latest = useRef({ comments, setComments, rows, onPicked });
  latest.current = { comments, setComments, rows, onPicked };
  const comment = useCallback((path: string, line: Line) => {
    const anchor = anchorOf(path, line);
    const { comments, setComments } = latest.current;
    if (!comments.some((each) => keyOf(each) === keyOf(anchor))) setComments([...comments, { ...anchor, text: '' }]);
    setEditing(keyOf(anchor));
  }, []);
  const pick = useCallback(
    (path: string) => {
      const index = latest.current.rows.findIndex(({ file }) => file.path === path);
      latest.current.onPicked();
      setCursor(latest.current.rows[index] ?? null);
      list.scrollToIndex(index, { align: 'start' });
    },
    [list],
  );
  const move = (kind: Row['kind'], step: 1 | -1): void => {
    const at = cursor ? rows.indexOf(cursor) : -1;
    const isInView = list.getVirtualItems().some(({ index }) => index === at);
    let index = (isInView ? at : topIndex) + step;
    while (rows[index] && rows[index]?.kind !== kind) index += step;
    if (!rows[index]) return;
    setCursor(rows[index] ?? null);
    // The line above stays in view too, since the file's name covers the top.
    const shown = kind === 'lines' && step < 0 ? Math.max(0, index - 2) : index;
    list.scrollToIndex(shown, { align: kind === 'file' ? 'start' : 'auto' });
  };
  const commentAtCursor = (): void => {
    const line = linesIn(cursor ?? undefined).at(-1);
    if (cursor && line) comment(cursor.file.path, line);
  };
  useKeys({
    j: () => move('lines', 1),
    k: () => move('lines', -1),
    ']': () => move('file', 1),
    '[': () => move('file', -1),
    c: commentAtCursor,
  });

  const head = (file: FileDiff): ReactNode => {
    const { path, from, status } = file;
    const toggle = (): void => {
      setFolded(new Set(folded.has(path) ? [...folded].filter((each) => each !== path) : [...folded, path]));
      if (top?.file === file) pick(path);
    };
    return (
      <button type="button" className="file-head" aria-expanded={!folded.has(path)} onClick={toggle}>
        <ChevronRight className="chevron" />
        <span className="clipped">{revealed(from ? `${from} → ${path}` : path)}</span>
        {status !== 'modified' && <span className="label dim">{sentence(status)}</span>}
        <span className="grow" />
        <Size {...file} />
      </button>
    );
  };
  const content = (row: Row): ReactNode => {
    if (row.kind === 'file') return head(row.file);
    if (row.kind === 'end') return <div className="file-end" />;
    if (row.kind === 'note') return <p className="file-note">{row.text}</p>;
    if (row.kind === 'hunk') return <div className="hunk clipped">{revealed(row.hunk.header)}</div>;
    const { file, hunk, cells } = row;
    const own = linesIn(row).flatMap((line) => byKey.get(keyOf(anchorOf(file.path, line))) ?? []);
    return (
      <>
        <div className={row === cursor ? 'cells cursor' : 'cells'}>
          {cells.map((index, at) => {
            const side = cells.length === 1 ? 'both' : at === 0 ? 'before' : 'after';
            return <DiffLine key={at} {...{ path: file.path, hunk, index, side }} onComment={comment} />;
          })}
        </div>
        {own.map((each) => (
          <CommentBox
            key={keyOf(each)}
            comment={each}
            takesFocus={editing === keyOf(each)}
            onChange={(text) => setComments(withText(comments, each, text))}
            onLeave={() => setEditing((key) => (key === keyOf(each) ? null : key))}
          />
        ))}
      </>
    );
  };
  return (
    <div className={showsTree ? 'review shows-tree' : 'review'}>
      <FileTree files={files} comments={comments} current={top?.file.path} onPick={pick} />
      <div ref={scroller} className="scroller diff" role="region" aria-label="Diff" tabIndex={0}>
        <div className="stuck">{top && offset > 0 && top.kind !== 'end' && head(top.file)}</div>
        <div className="virtual" style={{ height: list.getTotalSize() }}>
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
                {row && content(row)}
              </div>
            );
          })}
        </div>
      </div>
    </div>
  );
}
