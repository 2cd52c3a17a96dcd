/**
 * Installs the package in an empty folder outside the checkout, and uses it there. With `--git` it comes from the
 * checkout's git URL, and otherwise from `npm pack`'s tarball.
 */
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { isAbsolute, join, relative } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { packageFile } from '../../contract/home';
import { run, say, type TestHost } from '../../testkit';
import { OUTSIDE_THE_SANDBOX } from '../../testkit/test-host';
import { prepareHost } from '../support/host';
import { repositoryAt } from '../support/repository';
import { git } from '../support/user';

const checkout = packageFile('.');
const folder = mkdtempSync(join(OUTSIDE_THE_SANDBOX, 'turnkeep-user-'));
const WORKFLOW_BUNDLE = 'dist/workflow-bundle.js';
const CONSOLE = 'dist/console';
const BINDING = 'node_modules/better-sqlite3/build/Release/better_sqlite3.node';
const JOB = 'Upgrade to React 19';

async function sh(program: string, args: string[], options = {}) {
  const running = promisify(execFile)(program, args, { cwd: folder, maxBuffer: 2 ** 26, ...options });
  running.child.stdin!.end();
  return (await running).stdout;
}

async function installTarball() {
  const [{ filename }] = JSON.parse(
    await sh('npm', ['pack', '--json', '--ignore-scripts', '--pack-destination', folder], { cwd: checkout }),
  );
  // Compiling SQLite takes minutes where no prebuilt one can be fetched, so the checkout's is used. `--git` compiles it.
  await sh('npm', ['install', '--ignore-scripts', '--prefer-offline', '--no-audit', `./${filename}`]);
  cpSync(join(checkout, BINDING), join(folder, BINDING));
}

/** `tsc` leaves the output of a source that was renamed, and a source map may name the folder that it was built in. */
function checkContents() {
  const installed = join(folder, 'node_modules/turnkeep');
  const files = readdirSync(installed, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => relative(installed, join(parentPath, name)))
    .filter((file) => !file.startsWith('node_modules/') && !file.startsWith(`${CONSOLE}/`));
  const hasSource = (file: string) => existsSync(join(checkout, file.replace(/^dist\/(.*)\.(js|d\.ts)$/, '$1.ts')));
  assert.deepEqual(files.filter((file) => !file.startsWith('dist/') || !hasSource(file)).sort(), [
    'LICENSE',
    'README.md',
    'bin/turnkeep',
    WORKFLOW_BUNDLE,
    'package.json',
    'temporal.yaml',
  ]);
  const [code, map] = readFileSync(join(installed, WORKFLOW_BUNDLE), 'utf8').split(/sourceMappingURL=data:.*base64,/);
  assert.ok(!code.includes(checkout));
  assert.deepEqual(JSON.parse(Buffer.from(map, 'base64').toString()).sources.filter(isAbsolute), []);
}

async function checkTypes() {
  const use = `
    const turn = await (await Turnkeep.connect()).conversation('a').send('b');
    const state: string = (await turn.result()).state;
    // @ts-expect-error A turn has no such field, which shows that its type is not \`any\`.
    (await turn.result()).missing;
    return [state, startHost, TestHost];`;
  const source = `import { startHost, Turnkeep } from 'turnkeep';\nimport { TestHost } from 'turnkeep/testing';\nexport async function use() {${use}}`;
  for (const file of ['use.mts', 'use.cts']) writeFileSync(join(folder, file), source);
  const flags = [
    '--noEmit',
    '--strict',
    '--module',
    'node16',
    '--types',
    'node',
    '--typeRoots',
    join(checkout, 'node_modules/@types'),
  ];
  await sh(process.execPath, [require.resolve('typescript/bin/tsc'), ...flags, 'use.mts', 'use.cts']);
}

/** The installed host serves the page, all that the page and its scripts name, and the libraries' licences. */
async function checkConsole(link: string) {
  const files = new Set(['./', 'licences.txt'].map((name) => new URL(name, link).href));
  // A set's loop also visits what is added during it.
  for (const file of files) {
    const response = await fetch(file);
    assert.deepEqual([file, response.status, response.headers.get('content-encoding')], [file, 200, 'gzip']);
    const text = await response.text();
    assert.ok(!text.includes(checkout), `${file} names the folder that it was built in.`);
    for (const [, name] of text.matchAll(/"((?:assets|\.)\/[\w-]+\.(?:js|css|svg))"/g))
      files.add(new URL(name, file).href);
  }
  for (const part of ['main', 'job', 'console', 'icon'])
    assert.ok(
      [...files].some((file) => file.includes(`/assets/${part}-`)),
      `The console has no ${part} file.`,
    );
}

/** The README's first example: a job in a worktree, with a check, and then its review and its merge. */
async function checkJob(host: TestHost) {
  const app = repositoryAt(host.workspace('app'), {
    'package.json': '{"scripts": {"test": "grep -q 19 react"}}',
    react: '18\n',
  });
  const turnkeep = (...args: string[]) =>
    sh(join(folder, 'node_modules/.bin/turnkeep'), args, { cwd: app, env: host.env });
  const version = () => readFileSync(join(app, 'react'), 'utf8');

  await turnkeep('send', '--new', '--worktree', '--until', 'npm test', JOB);
  await turnkeep('wait', 'last');
  assert.match(await turnkeep('ls'), /passed +\+1 −1 .* Upgrade to React 19\n/);
  assert.match(await turnkeep('diff', 'last'), /\n-18\n\+19\n$/);
  assert.equal(version(), '18\n');

  assert.match(await turnkeep('merge', 'last'), /^Merged .* into main /);
  assert.equal(version(), '19\n');
  assert.equal(git(app, 'show', 'main:react'), '19');
  assert.equal(git(app, 'status', '--porcelain'), '');
}

async function checkUse() {
  const host = await prepareHost({
    script: ({ lastText, step }) =>
      lastText.includes(JOB) && step === 0 ? run('echo 19 > react') : say(`Re: ${lastText}`),
  });
  const ask = `(await (await (await Turnkeep.connect()).conversation('sdk').send('Hello')).result()).answer`;
  const node = (type: string, source: string) =>
    sh(process.execPath, [`--input-type=${type}`, '-e', source], { env: host.env });
  try {
    assert.equal(await sh('npx', ['turnkeep', 'ask', 'Hello'], { env: host.env }), 'Re: Hello\n');
    await checkConsole(JSON.parse(await sh('npx', ['turnkeep', 'ui', '--json'], { env: host.env })).url);
    assert.equal(
      await node(
        'module',
        `import { Turnkeep } from 'turnkeep'; import { say } from 'turnkeep/testing'; console.log(${ask})`,
      ),
      'Re: Hello\n',
    );
    assert.equal(
      await node('commonjs', `const { Turnkeep } = require('turnkeep'); (async () => console.log(${ask}))()`),
      'Re: Hello\n',
    );
    await checkJob(host);
  } finally {
    await host.close();
  }
  assert.match(await sh('npx', ['turnkeep', 'demo']), /scripted/);
}

async function main() {
  try {
    assert.doesNotMatch(readFileSync(join(checkout, 'package-lock.json'), 'utf8'), /"resolved":/);
    writeFileSync(join(folder, 'package.json'), '{"private": true}');
    if (process.argv.includes('--git')) await sh('npm', ['install', '--no-audit', `git+${pathToFileURL(checkout)}`]);
    else await installTarball();
    checkContents();
    await Promise.all([checkTypes(), checkUse()]);
    console.log('The installed package works: ask, a job and its merge, ui, demo, import, require and their types.');
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

void main();
