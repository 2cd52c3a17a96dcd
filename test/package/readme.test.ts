import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { marked, type Tokens } from 'marked';
import { RECORD_TYPES } from '../../activities/journal/store/record-types';
import { packageFile } from '../../contract/home';
import { run, say, type TestHost } from '../../testkit';
import { prepareHost } from '../support/host';
import { repositoryAt } from '../support/repository';

const checkout = packageFile('.');
const blocks = marked
  .lexer(readFileSync(packageFile('README.md'), 'utf8'))
  .filter((token): token is Tokens.Code => token.type === 'code');
const [shellExample, runCommand, testCommand, sdkExample, ...others] = blocks.map(({ text }) => text);

const script = ({ lastText, step }) =>
  lastText.includes('React') && step === 0 ? run('echo 19 > react') : say(`Re: ${lastText}`);

let host: TestHost;
beforeAll(async () => (host = await prepareHost({ script })));
afterAll(() => host.close());

async function shell(script: string, cwd: string, env = {}) {
  const running = promisify(execFile)('sh', ['-ec', script], { cwd, env: { ...host.env, ...env } });
  running.child.stdin!.end();
  return (await running).stdout;
}

test('the run command answers from an empty home, and CI calls the test command', async () => {
  expect(await shell(runCommand.replace('npm ci && ', ''), checkout)).toBe('Re: What does this repository do?\n');
  expect(readFileSync(packageFile('.ci/run'), 'utf8').replace(' && wait $browser', '')).toContain(testCommand);
  expect(others).toEqual([]);
});

test('the examples for the shell and the SDK work as written', async () => {
  const app = host.workspace('app');
  mkdirSync(join(app, 'node_modules'));
  symlinkSync(checkout, join(app, 'node_modules/turnkeep'));
  repositoryAt(app, { '.gitignore': 'node_modules', 'package.json': '{"scripts": {"test": "grep -q 19 react"}}' });

  const lines = shellExample.replace('# and walk away', '&& turnkeep wait last');
  const output = await shell(`turnkeep() { node_modules/turnkeep/bin/turnkeep "$@"; }\n${lines}`, app);
  expect(output).toMatch(/passed +\+1 −0 .* Upgrade to React 19\n[^]*\n\+19\nMerged /);
  expect(readFileSync(join(app, 'react'), 'utf8')).toBe('19\n');
  expect(await shell('node --input-type=module -e "$EXAMPLE"', app, { EXAMPLE: sdkExample })).toBe(
    'completed Re: Make the tests pass\n',
  );
});

test('every link in the manual leads to a file and a heading that exist', () => {
  const pages = [
    'README.md',
    'CONTRIBUTING.md',
    ...readdirSync(packageFile('docs')).map((name) => `docs/${name}`),
  ].filter((name) => name.endsWith('.md'));
  const anchorsOf = (file) =>
    [...readFileSync(file, 'utf8').matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const links = pages.flatMap((page) =>
    [...readFileSync(packageFile(page), 'utf8').matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].map(
      ([, path, anchor]) => ({ page, path, anchor }),
    ),
  );
  const broken = links.filter(({ page, path, anchor }) => {
    const file = packageFile(path ? join(dirname(page), path) : page);
    return !existsSync(file) || (anchor !== '' && !anchorsOf(file).includes(anchor));
  });
  expect(links.length).toBeGreaterThan(10);
  expect(broken).toEqual([]);
});

test('every source file that the architecture page and the guide for contributors name exists', () => {
  const text = ['docs/architecture.md', 'CONTRIBUTING.md']
    .map((page) => readFileSync(packageFile(page), 'utf8'))
    .join();
  const paths = text.match(/(?<=`)(contract|workflows|activities|worker|client|test)\/[\w./-]*(?=`)/g)!;
  expect(paths.length).toBeGreaterThan(30);
  expect(paths.filter((path) => !existsSync(packageFile(path)))).toEqual([]);
});

test('the architecture page names every type of record', () => {
  const page = readFileSync(packageFile('docs/architecture.md'), 'utf8');
  expect(Object.keys(RECORD_TYPES).filter((type) => !page.includes(`\`${type}\``))).toEqual([]);
});
