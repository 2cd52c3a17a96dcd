import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { isAlive } from '../../../client/local-host';
import { run, say } from '../../../testkit';
import { until } from '../../support/until';
import { git, User } from '../../support/user';

let user: User;
let repository: string;
let turns = 1;
beforeAll(async () => {
  user = await User.create();
  user.model.script = ({ step }) => (step === 0 ? run('echo turn >> effects') : say('Done'));
  repository = user.repository('repository');
  await user.run('ask', '-c', 'tree', '--cd', repository, '--worktree', 'Work');
  // With no folder named, the conversation gets one in the home.
  await user.http('POST', '/v1/turns', { body: JSON.stringify({ conversation: 'own', id: '1', text: 'Work' }) });
  await user.sdk().turn('own/1').result();
});
afterAll(() => user.leave());

const home = () => user.env.TURNKEEP_HOME;
const pids = async () => {
  const { host, codex, temporal } = await user.json('status');
  return [host.pid, codex.pid, temporal.pid];
};

function moveTo(name) {
  renameSync(home(), join(user.dir, name));
  user.env.TURNKEEP_HOME = join(user.dir, name);
}

async function crash() {
  const all = await pids();
  for (const pid of all) process.kill(pid, 'SIGKILL');
  await until(() => !all.some(isAlive));
}

async function expectBothGoOn() {
  turns++;
  for (const [name, folder] of Object.entries({ own: 'workspaces', tree: 'worktrees' })) {
    const workspace = join(home(), folder, name);
    expect(await user.json('ask', '-c', name, 'Work')).toMatchObject({ answer: 'Done', workspace });
    expect(readFileSync(join(workspace, 'effects'), 'utf8')).toBe('turn\n'.repeat(turns));
    expect(user.model.requests.at(-1)!.texts.filter((text) => text === 'Work')).toHaveLength(turns);
  }
  expect(git(repository, 'worktree', 'list', '--porcelain')).toContain(`worktree ${home()}/worktrees/tree\n`);
}

test('a home that was moved after a crash keeps its threads, its workspaces and its worktrees', async () => {
  await crash();
  // As the first release left it.
  rmSync(join(home(), 'place.json'));
  moveTo('second');
  await expectBothGoOn();
});

test('a home that is moved under its host is left by it, and taken over by the next', async () => {
  const [old, before] = [home(), await pids()];
  moveTo('third');
  await until(() => !isAlive(before[0]));
  await expectBothGoOn();
  expect([before.filter(isAlive), existsSync(old)]).toEqual([[], false]);
});

test("a host on a copy leaves the first home's processes and folders alone", async () => {
  const [first, [host, ...others]] = [home(), await pids()];
  process.kill(host, 'SIGKILL');
  await until(() => !isAlive(host));
  const copy = join(user.dir, 'copy');
  execFileSync('cp', ['-a', first, copy]);
  execFileSync('sh', ['-c', 'rm temporal.db*'], { cwd: copy });
  user.env.TURNKEEP_HOME = copy;
  try {
    expect(await user.run('up', '--detach')).toMatchObject({ code: 0 });
    expect((await user.json('ls', '-c', 'own'))[0].workspace).toBe(join(copy, 'workspaces/own'));
  } finally {
    await user.run('down', '--now');
    user.env.TURNKEEP_HOME = first;
  }
  expect(others.filter(isAlive)).toEqual(others);
  expect(git(repository, 'worktree', 'list', '--porcelain')).toContain(`worktree ${first}/worktrees/tree\n`);
});
