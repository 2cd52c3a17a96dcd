import { useVirtualizer } from '@tanstack/react-virtual';
import { File, FileMinus, FilePlus, FileSymlink, Folder, FolderOpen, MessageSquare } from 'lucide-react';
import { memo, type ReactNode, useMemo, useRef, useState } from 'react';
import { baseName, revealed } from '../format';
import { Size } from '../parts/size';
import type { Comment } from './comments';
import type { FileDiff } from './parse-diff';

const ROW_PX = 28;
const ICONS = { added: FilePlus, deleted: FileMinus, modified: File, renamed: FileSymlink };
const TONES = { added: 'good', deleted: 'bad', modified: 'dim', renamed: 'dim' };

interface Entry {
  path: string;
  name: string;
  depth: number;
  file?: FileDiff;
}

/** In the diff's own order. A folder that holds only another shares its line. */
function entriesOf(files: FileDiff[], closed: ReadonlySet<string>, parent = '', depth = 0): Entry[] {
  const groups = new Map<string, FileDiff[]>();
  for (const file of files) {
    const end = file.path.indexOf('/', parent.length);
    const path = end < 0 ? file.path : file.path.slice(0, end + 1);
    if (!groups.get(path)?.push(file)) groups.set(path, [file]);
  }
  return [...groups].flatMap(([top, inside]): Entry[] => {
    if (!top.endsWith('/')) return [{ path: top, name: baseName(top), depth, file: inside[0] }];
    let path = inside[0]?.path.replace(/[^/]*$/, '') ?? top;
    while (!inside.every((file) => file.path.startsWith(path))) path = path.replace(/[^/]*\/$/, '');
    const folder = { path, name: path.slice(parent.length, -1), depth };
    return [folder, ...(closed.has(path) ? [] : entriesOf(inside, closed, path, depth + 1))];
  });
}

interface Props {
  files: FileDiff[];
  comments: Comment[];
  current: string | undefined;
  onPick: (path: string) => void;
}

export const FileTree = memo(function FileTree({ files, comments, current, onPick }: Props): ReactNode {
  const [closed, setClosed] = useState<ReadonlySet<string>>(new Set());
  const entries = useMemo(() => entriesOf(files, closed), [files, closed]);
  const scroller = useRef<HTMLElement>(null);
  const list = useVirtualizer({
    count: entries.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_PX,
    overscan: 10,
  });
  const toggle = (path: string): void =>
    setClosed(new Set(closed.has(path) ? [...closed].filter((each) => each !== path) : [...closed, path]));
  return (
    <nav ref={scroller} className="tree" aria-label="Files">
      <div className="virtual" style={{ height: list.getTotalSize() }}>
        {list.getVirtualItems().map(({ index, start }) => {
          const { path = '', name = '', depth = 0, file } = entries[index] ?? {};
          const Icon = file ? ICONS[file.status] : closed.has(path) ? Folder : FolderOpen;
          return (
            <button
              key={path}
              type="button"
              title={path}
              aria-current={path === current || undefined}
              aria-expanded={file ? undefined : !closed.has(path)}
              style={{ top: start, paddingLeft: 8 + 14 * depth }}
              onClick={() => (file ? onPick(path) : toggle(path))}
            >
              <Icon className={file ? TONES[file.status] : 'dim'} />
              <span className="clipped grow">{revealed(name)}</span>
              {comments.some((comment) => comment.path === path) && <MessageSquare className="warn" />}
              {file && <Size {...file} />}
            </button>
          );
        })}
      </div>
    </nav>
  );
});
