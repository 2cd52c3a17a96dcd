/** What programs are written against. `jest -u` records what a snapshot has gained, and cannot make it lose a line. */
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { program } from '../../client/cli/program';
import { packageFile } from '../../contract/home';
import {
  CHECK_ATTRIBUTE,
  SEARCH_ATTRIBUTES,
  SIGNALS,
  STATUS_QUERY,
  WORKFLOW_TYPE,
  workflowIdOf,
} from '../../contract/temporal';
import { startHost } from '../support/host';
import { RELEASED } from './histories';
import { firstLostLine, readSnapshots } from './lost-lines';

const RECORDED = [
  packageFile('test/upgrade/__snapshots__/interface.test.ts.snap'),
  ...readdirSync(RELEASED).map((release) => join(RELEASED, release, 'interface.txt')),
]
  .filter(existsSync)
  .map(readSnapshots);

/** Its parameters have other names, which no caller sees. `test-kit.test.ts` calls it as it was released. */
const REWRITTEN = /^export declare function writeCodexHome\(dir: string, \{ url.*/m;

/** As Jest writes an object. */
const sorted = (object) => Object.fromEntries(Object.entries(object).sort(([a], [b]) => (a < b ? -1 : 1)));

const seen = new Set<string>();

function expectNothingLost(value: string | object) {
  const name = expect.getState().currentTestName!;
  seen.add(name);
  const now =
    typeof value === 'string'
      ? value
      : JSON.stringify(value, (_, part) => (typeof part === 'object' ? sorted(part) : part), 2).slice(1, -1);
  for (const snapshots of RECORDED)
    expect(firstLostLine((snapshots[name] ?? '').replace(REWRITTEN, ''), now)).toBeNull();
  expect(value).toMatchSnapshot();
}

const DECLARATIONS = [
  ...['index', 'client/turnkeep', 'client/conversation', 'client/turn', 'client/request', 'client/schedules'],
  ...['contract/events', 'contract/refusal', 'contract/states', 'worker/host'],
  ...['testkit/index', 'testkit/test-host', 'testkit/scripted-model', 'testkit/moves', 'testkit/codex-home'],
];

/** The package does not export these, so no program can name them. */
function asReleased(declarations: string) {
  return declarations
    .replace(/connection(?=: HostConnection)/g, 'link')
    .replace(/\bHostConnection\b/g, 'Link')
    .replace(/\bStatus\b/g, 'Standing')
    .replace('/host-api', '/desk');
}

test.each(DECLARATIONS)('the declarations of %s', (name) => {
  const declarations = readFileSync(packageFile(`dist/${name}.d.ts`), 'utf8');
  expectNothingLost(asReleased(declarations).replace(/^\s*(\/\*\*[^]*?\*\/|import .*|private \w.*)\n/gm, ''));
});

test('the commands and their flags', () => {
  const usage = (command) =>
    [command.name(), command.usage(), ...command.options.map(({ flags }) => `[${flags}]`)].join(' ');
  const lines = (command) =>
    command.commands.flatMap((each) => [usage(each), ...lines(each).map((line) => `  ${line}`)]);
  expectNothingLost(lines(program).join('\n'));
});

test('the names in Temporal', () => {
  expectNothingLost({
    WORKFLOW_TYPE,
    SIGNALS,
    STATUS_QUERY,
    SEARCH_ATTRIBUTES,
    CHECK_ATTRIBUTE,
    id: workflowIdOf('host', 'conversation/id'),
  });
});

test('the routes and the JSON shapes', async () => {
  const host = await startHost();
  try {
    const { url } = (await host.turnkeep.status()).host;
    const token = readFileSync(`${host.home}/token`, 'utf8').trim();
    const response = await fetch(`${url}/v1/openapi.json`, { headers: { authorization: `Bearer ${token}` } });
    const isProse = (key, value) =>
      ['description', 'summary', 'pattern', 'version'].includes(key) && typeof value === 'string';
    const shapes = JSON.parse(await response.text(), (key, value) => (isProse(key, value) ? undefined : value));
    expect(Object.keys(shapes.paths)).toContain('/v1/turns');
    expectNothingLost(stringify(shapes, { lineWidth: 0 }));
  } finally {
    await host.close();
  }
});

test('no part of the interface has lost its snapshot', () => {
  expect(RECORDED.flatMap(Object.keys).filter((name) => !seen.has(name))).toEqual([]);
});

test.each([
  ['a: 1 | 2\nb', 'new\na: 1 | 3 | 2\nb', null],
  ['a: 1 | 2\nb', 'a: 1\nb', 'a: 1 | 2'],
  ['a\n  b\nc\n  b', 'a\nc\n  b\n', 'c'],
  ['a\n  b', 'a\n    b', '  b'],
])('from %j to %j, what is lost shows at %j', (before, now, lost) => expect(firstLostLine(before, now)).toBe(lost));
