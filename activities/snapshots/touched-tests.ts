/** A check proves less if the job changed the tests on its way to a pass. New tests are no such sign. */
import { basename, normalize } from 'node:path';
import { z } from 'zod';
import { parseOrNull } from '../os/parse-or-null';
import { listed } from '../workspaces/listed';
import type { Changes, FileStatus, SnapshotStore, Stretch } from './store';

const TEST_PATHS = [
  /(^|\/)(tests?|specs?|__tests__|__snapshots__|testdata|e2e)\//i,
  /(^|[/._-])(tests?|specs?)[._-][^/]*$/i,
  /[a-z](Tests?|Spec)\.\w+$/,
  /(^|\/)((jest|vitest|playwright|cypress|karma)\.conf[^/]*|\.mocharc[^/]*|conftest\.py|pytest\.ini|tox\.ini)$/,
];
const PACKAGE = z.object({ scripts: z.record(z.string(), z.string()).default({}) });

function isTest(path: string, check: string): boolean {
  return TEST_PATHS.some((pattern) => pattern.test(path)) || wordsOf(check).some((word) => normalize(word) === path);
}

function wordsOf(command: string): string[] {
  return command.split(/[\s;&|()'"]+/).filter(Boolean);
}

export async function testsNote(
  snapshots: SnapshotStore,
  workspace: string,
  check: string,
  stretches: Stretch[],
  { files }: Changes,
): Promise<string | null> {
  const tests = (wanted: FileStatus): string[] =>
    files.filter(({ path, status }) => status === wanted && isTest(path, check)).map(({ path }) => path);
  const [deleted, edited] = [tests('deleted'), tests('modified')];
  const manifests = files.filter(({ path, status }) => status === 'modified' && basename(path) === 'package.json');
  for (const { path } of manifests.slice(0, 20)) {
    const [before, after] = await Promise.all(
      [stretches[0]?.before, stretches.at(-1)?.after].map(async (snapshot) => {
        const text = snapshot && (await snapshots.read(workspace, snapshot, path));
        return parseOrNull(PACKAGE, text?.trimStart() ?? '')?.scripts ?? {};
      }),
    );
    const names = Object.keys(before ?? {}).filter((name) => name.includes('test') || wordsOf(check).includes(name));
    edited.push(
      ...names.filter((name) => before?.[name] !== after?.[name]).map((name) => `the script "${name}" in ${path}`),
    );
  }
  const what = [
    deleted.length > 0 && `deleted ${listed(deleted)}`,
    edited.length > 0 && `edited ${listed(edited)}`,
  ].filter(Boolean);
  return what.length === 0 ? null : `The check passed after the job changed tests. It ${what.join(', and ')}.`;
}
