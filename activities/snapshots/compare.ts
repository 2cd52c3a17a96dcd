/** What changed between snapshots. */
import { relative } from 'node:path/posix';
import { plainPath, type RawPath } from './git/run';
import type { Sealed } from './git/sealed';
import type { ChangedFile, Changes, FileStatus, Stretch } from './store';
import { MAX_FILES, TooLarge } from './working-files';

/** Two trees, and the folder in them that counts. */
export interface Span {
  from: string;
  to: string;
  folder: string;
}

export interface Difference {
  path: RawPath;
  status: FileStatus;
  /** The mode and the id. */
  old: string;
  new: string;
}

export async function* differences({ git }: Sealed, { from, to, folder }: Span): AsyncGenerator<Difference> {
  let line: string | null = null;
  for await (const field of git.fields(['diff-tree', '-r', '-z', '--raw', '--no-renames', from, to, '--', folder])) {
    if (line === null) {
      line = field;
      continue;
    }
    const [oldMode = '', newMode = '', oldId = '', newId = '', letter] = line.slice(1).split(' ');
    const status = letter === 'A' ? 'added' : letter === 'D' ? 'deleted' : 'modified';
    yield { path: field, status, old: `${oldMode} ${oldId}`, new: `${newMode} ${newId}` };
    line = null;
  }
}

/**
 * Two trees that differ by what the stretches did, and not by what others did between them. A file that was changed in
 * two stretches counts from before the first to after the last.
 */
export async function spanOf(sealed: Sealed, stretches: Stretch[], folder: string): Promise<Span> {
  const spans: Span[] = [];
  for (const { before, after } of stretches) {
    const last = spans.at(-1);
    if (last?.to === before.tree) last.to = after.tree;
    else if (before.tree !== after.tree) spans.push({ from: before.tree, to: after.tree, folder });
  }
  const unchanged = stretches.at(-1)?.after.tree ?? '';
  const last = spans.at(-1) ?? { from: unchanged, to: unchanged, folder };
  if (spans.length <= 1) return last;

  const treeWith = async (side: 'old' | 'new', order: Span[]): Promise<string> => {
    const entries = async function* (): AsyncGenerator<string> {
      for (const span of order)
        for await (const each of differences(sealed, span)) yield `${each[side]}\t${each.path}\0`;
    };
    await sealed.git.text(['update-index', '-z', '--index-info'], { input: entries() });
    return sealed.writeTree();
  };
  await sealed.git.text(['read-tree', last.to]);
  const to = await treeWith('new', spans);
  return { from: await treeWith('old', spans.toReversed()), to, folder };
}

async function countLines({ git }: Sealed, { from, to, folder }: Span): Promise<Omit<Changes, 'files'>> {
  const counts = { insertions: 0, deletions: 0 };
  const text = await git.text(['diff-tree', '-r', '-M', '--shortstat', from, to, '--', folder], {
    env: { LC_ALL: 'C' },
  });
  counts.insertions = Number(/(\d+) insertion/.exec(text)?.[1] ?? 0);
  counts.deletions = Number(/(\d+) deletion/.exec(text)?.[1] ?? 0);
  return counts;
}

/** `workspace` is the folder in the checkout that paths are given from. */
export async function changesIn(sealed: Sealed, span: Span, workspace: string): Promise<Changes> {
  if (span.from === span.to) return { files: [], insertions: 0, deletions: 0 };
  const list = async (): Promise<ChangedFile[]> => {
    const files = [];
    for await (const { path, status } of differences(sealed, span)) {
      if (files.push({ path: seenFrom(workspace, plainPath(path)), status }) > MAX_FILES)
        throw new TooLarge(`More than ${MAX_FILES.toLocaleString('en')} files were changed.`);
    }
    return files;
  };
  const [files, counts] = await Promise.all([list(), countLines(sealed, span)]);
  return { files, ...counts };
}

export function seenFrom(workspace: string, path: string): string {
  return workspace === '.' ? path : relative(`/${workspace}`, `/${path}`);
}

/** What changed of the things that snapshots leave out. */
export function changedOutside(stretches: Stretch[]): string[] {
  const paths = stretches.flatMap(({ before, after }) =>
    Object.keys({ ...before.leftOut, ...after.leftOut }).filter((path) => before.leftOut[path] !== after.leftOut[path]),
  );
  return [...new Set(paths)];
}
