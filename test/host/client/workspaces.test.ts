import { once } from 'node:events';
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { run, say } from '../../../testkit';
import { latch } from '../../support/until';
import { User, as, git } from '../../support/user';

const CONFIG = `
agents:
  tuned:
    model: gpt-6.2-sol
    effort: high
    network: true
    env: { GREETING: 'hello $there' }
    instructions: Answer in rhyme.
`;

let user: User;

beforeAll(async () => {
  user = await User.create(CONFIG);
  // The sandbox lets any turn write to TMPDIR, so a repository there would prove nothing.
  user.env.TMPDIR = user.folder('tmp');
  user.model.script = runsTheText;
});
afterEach(() => (user.model.script = runsTheText));
afterAll(() => user.leave());

/** The model runs the request as a command, and answers with what that printed. */
function runsTheText({ step, lastText, toolOutputs }) {
  return step === 0 ? run(lastText) : say(JSON.parse(toolOutputs.at(-1).split('\n').at(-1)).output);
}

describe('--worktree', () => {
  test('two jobs on one repository run side by side, and each commits on its own branch', async () => {
    const repository = user.repository('shared');
    const bothRun = latch();
    const arrived = new Set();
    user.model.script = async (request) => {
      if (arrived.add(request.threadId).size === 2) bothRun.open();
      await bothRun.opened;
      return runsTheText(request);
    };
    const views = await Promise.all(
      ['left', 'right'].map((name) => {
        const job = `echo ${name} > ${name}.txt && git add . && git commit -q -m ${name} && echo committed`;
        return user.json('ask', job, '-c', name, '--cd', repository, '--worktree');
      }),
    );
    for (const { conversation, answer, workspace } of views) {
      expect(answer).toMatch(/^committed\n?$/);
      expect(git(repository, 'log', '--format=%s', `turnkeep/${conversation}`)).toBe(`${conversation}\nStart`);
      expect(git(repository, 'ls-tree', '--name-only', `turnkeep/${conversation}`)).toBe(`${conversation}.txt`);
      expect(git(workspace, 'status', '--short')).toBe('');
    }
    expect([git(repository, 'log', '--format=%s'), git(repository, 'status', '--short')]).toEqual(['Start', '']);
  });

  test('a job commits after git gc, and cannot change the checkout, other branches, hooks or config', async () => {
    const repository = user.repository('guarded');
    const { workspace } = await user.json('ask', 'true', '-c', 'guarded', '--cd', repository, '--worktree');
    git(repository, 'gc', '-q');
    const pointers = [
      join(workspace, '.git'),
      ...['commondir', 'gitdir', 'config.worktree'].map((name) => join(repository, '.git/worktrees/guarded', name)),
    ];
    const guarded = () => [...pointers, join(repository, '.git/config')].map((path) => readFileSync(path, 'utf8'));
    const before = guarded();
    await user.json(
      'ask',
      `git commit -q --allow-empty -m Mine; git update-ref refs/heads/main HEAD; git config some.key value
       touch ${repository}/stray ${repository}/.git/hooks/stray; for file in ${pointers.join(' ')}; do echo >> $file; done`,
      ...['-c', 'guarded'],
    );
    expect(git(repository, 'log', '-1', '--format=%s', 'turnkeep/guarded')).toBe('Mine');
    expect(git(repository, 'log', '--format=%s', 'main')).toBe('Start');
    expect(['stray', '.git/hooks/stray'].filter((path) => existsSync(join(repository, path)))).toEqual([]);
    expect(guarded()).toEqual(before);
  });

  test('unsaved work stays through a stop and a shutdown, and --read-only adds none', async () => {
    const repository = user.repository('kept');
    const first = await user.run('ask', 'echo draft > draft', ...as('kept/1'), '--cd', repository, '--worktree');
    expect(first.stderr).toContain('turnkeep/kept');
    const { workspace } = await user.json(
      'ask',
      'touch more; git add .; git commit -m No',
      '-c',
      'kept',
      '--read-only',
    );
    expect((await user.run('show', 'kept/1')).stdout).toMatch(/^Branch +turnkeep\/kept$/m);
    await user.run('stop', 'kept/1');
    await user.run('down');
    expect(git(workspace, 'status', '--short')).toBe('?? draft');
  });

  test.each([
    ['a folder that is no repository', () => user.folder('plain'), /needs a git repository with a commit/],
    ['a repository with no commit', () => (git(user.folder('new'), 'init', '-q'), user.folder('new')), /with a commit/],
    [
      'a branch that is there already',
      () => (git(user.repository('taken'), 'branch', 'turnkeep/refused'), user.folder('taken')),
      /turnkeep\/refused.*already exists/,
    ],
  ])('%s is refused, and leaves nothing', async (_, folder, cause) => {
    expect(await user.run('ask', 'true', '-c', 'refused', '--cd', folder(), '--worktree')).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(cause),
    });
    expect(await user.json('ls', '-c', 'refused')).toEqual([]);
    expect(existsSync(join(user.home, 'worktrees/refused'))).toBe(false);
  });
});

test("show names no branch for a folder of the user's that is only named like a worktree", async () => {
  await user.run('ask', 'true', ...as('alike/1'), '--cd', user.folder('worktrees/alike'));
  expect((await user.run('show', 'alike/1')).stdout).toMatch(/^Workspace .*alike\nSent /m);
});

test('a conversation keeps its workspace, wherever it is asked from', async () => {
  const workspace = user.folder('a folder [with] "signs"');
  await user.run('ask', 'echo here > mark', '-c', 'bound', '--cd', workspace);
  expect(await user.run('ask', 'cat mark', '-c', 'bound')).toMatchObject({
    stdout: 'here\n',
    stderr: expect.stringContaining(`bound works in ${workspace}`),
  });
  for (const move of [['--cd', user.cwd], ['--worktree']]) {
    expect(await user.run('ask', 'true', '-c', 'bound', ...move)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(`already works in ${workspace}`),
    });
  }
});

test('a workspace that has vanished is named, and its conversation goes on once it is back', async () => {
  const workspace = user.folder('vanishing');
  writeFileSync(join(workspace, 'mark'), 'still here');
  const model = latch();
  user.model.script = () => model.opened.then(() => say('OK'));
  await user.run('send', 'Running', ...as('vanishing/1'), '--cd', workspace);
  await user.model.waitForRequest(({ lastText }) => lastText === 'Running');
  await user.run('send', 'Queued', ...as('vanishing/2'));
  renameSync(workspace, `${workspace}.away`);
  const named = expect.stringMatching(new RegExp(`${workspace},? is gone`));
  expect(await user.run('send', 'Refused', ...as('vanishing/3'))).toEqual({ code: 2, stdout: '', stderr: named });
  model.open();
  expect(await user.run('wait', 'vanishing/2')).toEqual({ code: 1, stdout: '', stderr: named });
  expect((await user.run('show', 'vanishing/2')).stdout).toContain('Request\n  Queued');

  renameSync(`${workspace}.away`, workspace);
  user.model.script = runsTheText;
  expect((await user.json('ask', 'cat mark', ...as('vanishing/3'))).answer).toContain('still here');
  expect(user.model.requests.at(-1).texts).toEqual(['Running', 'cat mark']);
});

test("an agent's model, effort, instructions, env and network reach Codex, and no other agent has them", async () => {
  const callers = [];
  const server = createServer(({ url }, response) => (callers.push(url), response.end()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const seenBy = async (agent) => {
    const call = `fetch("http://127.0.0.1:${server.address().port}/${agent}").catch(() => {})`;
    const job = `${process.execPath} -e '${call}'; echo "greeting=$GREETING."`;
    const { answer } = await user.json('ask', job, '--agent', agent);
    const { model, body, developerTexts } = user.model.requests.at(-1);
    const greeting = /greeting=(.*?)\./.exec(answer)[1];
    // Once the connection is warm, Codex sends the effort as an item.
    const { effort } = (body.input.findLast(({ type }) => type === 'configuration_update') ?? body).reasoning;
    return { model, effort, rhymes: developerTexts.join().includes('in rhyme'), greeting };
  };
  const seen = [await seenBy('tuned'), await seenBy('default')];
  server.close();
  expect(seen).toEqual([
    { model: 'gpt-6.2-sol', effort: 'high', rhymes: true, greeting: 'hello $there' },
    { model: 'gpt-6.3-astra', effort: 'low', rhymes: false, greeting: '' },
  ]);
  expect(callers).toEqual(['/tuned']);
});
