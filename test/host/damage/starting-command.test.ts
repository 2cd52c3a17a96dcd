import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run, say } from '../../../testkit';
import { CLI } from '../../support/command';
import { git, User } from '../../support/user';

let user: User;
beforeAll(async () => (user = await User.create()));
afterAll(() => user.leave());

test("a host that a git hook started keeps neither the hook's repository, nor its author, nor its lock", async () => {
  const [a, b] = [user.repository('a'), user.repository('b')];
  git(b, 'commit', '-q', '--allow-empty', '-m', 'Only in B');
  const lock = join(user.dir, 'lock');
  const hook = `#!/bin/bash
    echo "$GIT_DIR" > "$LOCK.dir"
    exec 200> "$LOCK"; flock 200
    "$NODE" "$CLI" up --detach`;
  writeFileSync(join(a, '.git/hooks/pre-commit'), hook, { mode: 0o755 });
  const commit = [`--git-dir=${a}/.git`, 'commit', '--allow-empty', '--author=Guest <guest@example.com>', '-m', 'In A'];
  expect(await user.spawn('git', commit, { NODE: process.execPath, CLI, LOCK: lock }).done).toMatchObject({ code: 0 });
  expect(readFileSync(`${lock}.dir`, 'utf8')).toBe(`${a}/.git\n`);

  const moves = [run('git commit --allow-empty -m Job'), say('Done')];
  user.model.script = () => moves.shift()!;
  const { state, workspace } = await user.json('ask', '--worktree', '--cd', b, '-c', 'job', 'Commit');
  expect(state).toBe('completed');
  expect(git(workspace, 'log', '--format=%an: %s')).toBe('test: Job\ntest: Only in B\ntest: Start');
  expect(git(a, 'log', '--all', '--format=%s%d')).toBe('In A (HEAD -> main)\nStart');
  expect(spawnSync('flock', ['--nonblock', lock, 'true']).status).toBe(0);
});
