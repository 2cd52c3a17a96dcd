/** What programs are written against. A snapshot may gain lines; one that loses or changes a line breaks them. */
import { readFileSync } from 'node:fs';
import { stringify } from 'yaml';
import { program } from '../../client/cli/program';
import { packageFile } from '../../contract/home';
import { SEARCH_ATTRIBUTES, SIGNALS, STATUS_QUERY, WORKFLOW_TYPE, workflowIdOf } from '../../contract/temporal';
import { startHost } from '../support/host';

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
    .replace(/\bStatus\b/g, 'Standing');
}

test.each(DECLARATIONS)('the declarations of %s', (name) => {
  const declarations = readFileSync(packageFile(`dist/${name}.d.ts`), 'utf8');
  expect(asReleased(declarations).replace(/^\s*(\/\*\*[^]*?\*\/|import .*|private \w.*)\n/gm, '')).toMatchSnapshot();
});

test('the commands and their flags', () => {
  const usage = (command) =>
    [command.name(), command.usage(), ...command.options.map(({ flags }) => `[${flags}]`)].join(' ');
  const lines = (command) =>
    command.commands.flatMap((each) => [usage(each), ...lines(each).map((line) => `  ${line}`)]);
  expect(lines(program).join('\n')).toMatchSnapshot();
});

test('the names in Temporal', () => {
  expect({
    WORKFLOW_TYPE,
    SIGNALS,
    STATUS_QUERY,
    SEARCH_ATTRIBUTES,
    id: workflowIdOf('host', 'conversation/id'),
  }).toMatchSnapshot();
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
    expect(stringify(shapes, { lineWidth: 0 })).toMatchSnapshot();
  } finally {
    await host.close();
  }
});
