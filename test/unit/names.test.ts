import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { execFileSync } from 'node:child_process';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { HostEvents } from '../../activities/journal/host-events';
import { hostSettings } from '../../activities/journal/host-settings';
import { finish } from '../../activities/journal/queue/closing';
import { plainStatus } from '../../activities/journal/queue/status';
import { conversationsLike, resolveName } from '../../activities/journal/reading/names';
import { journalReader } from '../../activities/journal/reading/reader';
import { admit } from '../../activities/journal/requests/admission';
import { checkTextRequest } from '../../activities/journal/requests/request';
import { Journal } from '../../activities/journal/store/journal';
import { getTurn } from '../../activities/journal/store/turns';
import { homeAt, packageFile } from '../../contract/home';
import { parseSettings } from '../../worker/config/settings-file';

const home = homeAt(mkdtempSync(join(tmpdir(), 'turnkeep-names-')));
const settings = hostSettings(parseSettings(home, ''), home);
const journal = Journal.open(home, 'test', new HostEvents());
const COMPLETED = { standing: plainStatus('completed'), pendingHandoffs: 'block', tellsAudience: false } as const;

function ask(name: string, parent?: string) {
  const [conversation, id] = name.split('/');
  const request = checkTextRequest({ text: `Do ${id}` });
  const from = parent ? getTurn(journal, parent) : undefined;
  admit(journal, settings, { conversation, id, request, origin: { type: 'local' }, parent: from });
}

beforeAll(() => {
  for (const name of ['fix-ci/41', 'fix-ci/42', 'fix-ci/43', 'fix/lint-1', 'api-5be0c1a7d3/3f90k2m8xq']) ask(name);
  for (const name of ['2/a', '2026-plan/a', 'web-1/a', 'web-2/a']) ask(name);
  ask('review/1', 'web-2/a');
  journal.write(() => finish(journal, settings, getTurn(journal, 'fix-ci/41'), COMPLETED));
});

afterAll(() => {
  journal.close();
  rmSync(home.dir, { recursive: true });
});

test.each(
  [
    ['fix-ci/41', 'turn', 'fix-ci/41'],
    ['3', 'turn', 'fix-ci/43'],
    ['last', 'turn', 'web-2/a'],
    ['fix/li', 'turn', 'fix/lint-1'],
    ['api-5be0c1a7d3/3f9', 'turn', 'api-5be0c1a7d3/3f90k2m8xq'],
    ['fix', 'conversation', 'fix/lint-1'],
    ['api', 'conversation', 'api-5be0c1a7d3/3f90k2m8xq'],
    ['2/', 'conversation', '2/a'],
    ['fix-', 'conversation', 'fix-ci/43', 'fix-ci/42'],
  ].map(([name, kind, turn, current = turn]) => ({ name, kind, turn, current })),
)('$name is the $kind of $turn', ({ name, ...named }) =>
  expect(resolveName(journal, name)).toEqual({ ...named, conversation: named.turn.split('/')[0] }),
);

test.each([
  ['web', 'invalid', /more than one[^]*web-2\/ +Do a\n +web-1\/ /],
  ['2', 'invalid', /2 +fix-ci\/42 +Do 42\n +2\/ /],
  ['fix-ci/4', 'not_found', /like it:\n +3 +fix-ci\/43/],
  ['202', 'not_found', /The latest are:\n +10 +review\/1[^]*And more/],
  ['ap/', 'not_found', /no conversation/],
  ['lint-1', 'not_found', /like it:\n +4 +fix\/lint-1 +Do lint-1\nName/],
  ['fxi-ci', 'not_found', /like it:\n +3 +fix-ci\/43/],
  ...['', '/', 'a/b/c', 'fix%', '\x1b[2J', 'x'.repeat(65)].map((name) => [name, 'invalid', /not a turn's name/]),
])('%j is refused', (name, code, message) =>
  expect(() => resolveName(journal, name as string)).toThrow(
    expect.objectContaining({ code, message: expect.stringMatching(message) }),
  ),
);

test.each([
  ['fixci', ['fix-ci', 'fix']],
  ['FIX-CI', ['fix-ci']],
  ['api', ['api-5be0c1a7d3']],
  ['apu', ['api-5be0c1a7d3']],
  ['last', ['web-2']],
  ['fix', []],
  ['docs', []],
])('the conversation %s may be a slip for %j', (name, like) => expect(conversationsLike(journal, name)).toEqual(like));

test('the turns of a released home have numbers, also before a host has opened it', () => {
  const archive = packageFile('test/upgrade/released/0.1.0-8592062/home.tar.gz');
  execFileSync('tar', ['-xzf', archive, '-C', home.dir, '--no-same-owner']);
  const old = homeAt(join(home.dir, 'home'));
  const before = readFileSync(old.journal);
  const read = Journal.read(old);
  const reader = journalReader(
    read,
    () => settings,
    () => null,
  );
  const views = reader.list({ limit: 50 }).sort((a, b) => a.createdAt.localeCompare(b.createdAt));
  expect(views.map(({ number }) => number)).toEqual([1, 2, 3, 4, 5, 6]);
  expect(reader.resolve('4').turn).toBe(views[3].turn);
  read.close();
  expect(readFileSync(old.journal).equals(before)).toBe(true);
});
