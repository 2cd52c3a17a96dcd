/** The guide's six jobs overnight in real npm projects, and the morning after, all by the command line. */
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageFile } from '../../../contract/home';
import { type Move, run, say, usageLimit } from '../../../testkit';
import { CLI } from '../../support/command';
import { repositoryAt, writeFiles } from '../../support/repository';
import { until } from '../../support/until';
import { git, User } from '../../support/user';

let user: User;
beforeAll(async () => (user = await User.create()));
afterAll(() => user.leave());

/** Its test needs a dependency that git ignores, and a port. */
function project(name: string) {
  const folder = user.folder(name);
  const manifest = {
    name,
    private: true,
    scripts: { test: 'node check.js' },
    dependencies: { same: 'file:same-1.0.0.tgz' },
  };
  const npm = (...args) =>
    execFileSync('npm', [...args, '--offline', '--no-audit', '--cache', user.folder('cache')], {
      cwd: folder,
      stdio: 'pipe',
    });
  writeFiles(user.folder('same'), {
    'package.json': '{"name": "same", "version": "1.0.0"}',
    'index.js': "module.exports = require('assert').strictEqual;\n",
  });
  writeFiles(folder, { 'package.json': JSON.stringify(manifest) });
  npm('pack', user.folder('same'));
  npm('install');
  return repositoryAt(folder, {
    '.gitignore': 'node_modules\n',
    'sum.js': 'module.exports = (a, b) => a + b;\n',
    'check.js': `const server = require('net').createServer().listen(0, '127.0.0.1', () => {
      require('same')(require('./sum')(2, 3), 5);
      server.close();
    });\n`,
  });
}

const GUIDE = readFileSync(packageFile('docs/guide.md'), 'utf8');

/** The guide's nth block of code, for this user's folders. */
const block = (n: number) => [...GUIDE.matchAll(/```\w+\n([^]*?)```/g)][n][1].replaceAll('~/src', user.dir);

async function type(commands: string) {
  const script = `turnkeep() { '${process.execPath}' '${CLI}' "$@"; }\n${commands}`;
  const { code, stdout, stderr } = await user.spawn('bash', ['-ec', script]).done;
  if (code !== 0) throw new Error(stderr);
  return stdout;
}

const BREAK = run("echo 'module.exports = (a, b) => a - b;' > sum.js");
const MEND = run("echo 'module.exports = (...all) => all.reduce((a, b) => a + b);' > sum.js");

test('false claims are caught, what is stuck is held, and the morning needs no git', async () => {
  const [shop, blog] = [project('shop'), project('blog')];
  // No registry can be reached.
  const repos = block(0).replaceAll('npm ci', 'npm ci --no-audit --offline');
  user.configure(`timings: { retry: 50ms, recheck: 200ms }\n${repos}`);
  const resetsAt = Math.ceil(Date.now() / 1000) + 3600;
  const jobs: Record<string, (step: number, round: number) => Move> = {
    'Sum any number of terms': (step, round) => (step > 0 ? say('All tests pass.') : round === 0 ? BREAK : MEND),
    'Write the manual': (step) => (step > 0 ? say('Written.') : run('echo "# Shop" >> README.md')),
    'Make it subtract and add': (step) => (step > 0 ? say('All tests pass.') : BREAK),
    'Get the build green': () => run('ls build/missing'),
    'Rename the package': () => say('To what?<turnkeep>{"question": "To what?"}</turnkeep>'),
    'Tidy up': (step) => (step > 0 ? say('Tidied.') : run('echo tidy > notes.txt')),
  };
  let hasMetLimit = false;
  user.model.script = ({ texts, step }) => {
    if (texts[0] === 'Write the manual' && step === 1 && !hasMetLimit) {
      hasMetLimit = true;
      user.model.quota = { allowed: false, primary: { usedPercent: 100, resetsAt } };
      return usageLimit({ resetsAt });
    }
    const isGoingOn = texts.at(-1)!.includes('was interrupted');
    return jobs[texts[0]!]!(isGoingOn ? step + 1 : step, texts.filter((text) => text.includes('this check')).length);
  };
  await type(block(1));
  await until(async () => (await user.sdk().list()).some(({ expectedResetAt }) => expectedResetAt));
  expect((await user.run('ls')).stdout).toMatch(/waiting: quota .* until (\d{4}-\d\d-\d\d )?\d\d:\d\d /);
  await user.kill('host');
  user.model.quota = { allowed: true, primary: { usedPercent: 0, resetsAt } };
  await until(
    async () =>
      (await user.run('wait', '--all')).code === 3 &&
      (await user.sdk().list({ states: ['queued', 'running', 'waiting'] })).length === 0,
    200_000,
  );

  const rows = async () =>
    (await user.run('ls')).stdout
      .trim()
      .split('\n')
      .slice(1)
      .map((row) => row.split(/ {2,}/));
  const told = [...GUIDE.matchAll(/^\| (\d) \| (.+?) \| (.+?) \| (.+?) \|/gm)].map((row) => row.slice(1));
  expect((await rows()).map(([, state, number, result, changes]) => [number, state, result, changes])).toEqual(told);
  expect((await user.onTerminal(['ls'], { columns: 80 }).done).stdout).toMatch(
    /passed.* \+1 −1 .*Sum any number of terms/,
  );
  expect((await user.json('show', '1')).check).toMatchObject({ state: 'passed', rounds: 1 });
  expect(await type(block(2))).toMatch(
    /set-up \$ npm ci[^]*All tests pass[^]*-1 !== 5[^]*sent back[^]*\[exit 0\][^]*\n\+module.exports = \(\.\.\.all\)/,
  );
  expect((await user.run('merge', '3')).code).toBe(2);
  await type(block(3));

  expect((await rows()).map((row) => row[3])).toEqual([
    'discarded',
    'discarded',
    'discarded',
    'discarded',
    'merged',
    'merged',
  ]);
  expect(git(shop, 'log', '--format=%s')).toBe('Write the manual\nSum any number of terms\nStart');
  expect([readFileSync(join(shop, 'README.md'), 'utf8'), existsSync(join(blog, 'notes.txt'))]).toEqual([
    '# Shop\n',
    false,
  ]);
  execFileSync('npm', ['test'], { cwd: shop });
  for (const folder of [shop, blog])
    expect([git(folder, 'status', '--short'), git(folder, 'branch')]).toEqual(['', '* main']);
  expect(readdirSync(join(user.home, 'worktrees'))).toEqual(['.cache']);
}, 400_000);

test('on a terminal, a conversation that nearly matches is asked about before a new one starts', async () => {
  user.model.script = () => say('Done');
  await user.run('ask', '-c', 'upgrade-react', 'Work');
  const asking = user.onTerminal(['send', '-c', 'upgrade-raect', 'More']);
  await asking.shows('Did you mean upgrade-react?');
  asking.child.stdin.write('n\n');
  expect((await asking.done).code).toBe(2);
  expect(await user.sdk().list({ conversation: 'upgrade-raect' })).toEqual([]);
});
