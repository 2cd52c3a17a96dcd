/** What depends on how a repository stores its refs. The cases for a reftable run where git is 2.48 or later. */
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { land } from '../../activities/review/landing';
import { GitSnapshots } from '../../activities/snapshots/git-snapshots';
import { checkoutAt } from '../../activities/snapshots/git/checkout';
import { homeAt } from '../../contract/home';
import { OUTSIDE_THE_SANDBOX } from '../../testkit/test-host';
import { commit, repositoryAt } from '../support/repository';
import { git } from '../support/user';

const [major, minor] = git('.', 'version').match(/\d+/g).map(Number);

describe.each(major > 2 || minor >= 48 ? ['files', 'reftable'] : ['files'])('with the ref format %s', (format) => {
  let dir: string, app: string, snapshots: GitSnapshots;

  beforeEach(() => {
    dir = realpathSync(mkdtempSync(join(OUTSIDE_THE_SANDBOX, 'turnkeep-')));
    for (const name of ['app', 'home']) mkdirSync(join(dir, name));
    app = repositoryAt(join(dir, 'app'));
    if (format === 'reftable') git(app, 'refs', 'migrate', '--ref-format=reftable');
    snapshots = new GitSnapshots(homeAt(join(dir, 'home')), null, () => ({ PATH: process.env.PATH, HOME: dir }));
    git(app, 'checkout', '-q', '-b', 'job');
    commit(app, { 'b.txt': 'new\n' });
    git(app, 'checkout', '-q', 'main');
  });
  afterEach(() => rmSync(dir, { recursive: true, force: true }));

  function mergeTheJob() {
    const [from, tree, id] = git(app, 'rev-parse', 'main', 'job^{tree}', 'job').split('\n');
    return land(snapshots, checkoutAt(app), { branch: 'main', from, tree }, () => Promise.resolve(id));
  }

  test.each([
    ['merge', () => git(app, 'merge', '-q', '--no-ff', '--no-commit', '-s', 'ours', 'job')],
    ['cherry-pick', () => expect(() => git(app, 'cherry-pick', 'main')).toThrow()],
    ['revert', () => git(app, 'revert', '--no-commit', 'job')],
  ])('a %s that is under way with no changed file stops a merge until it is aborted', async (what, begin) => {
    const before = git(app, 'rev-parse', 'main');
    begin();
    await expect(mergeTheJob()).rejects.toThrow(`A ${what} is under way in ${app}.`);
    expect(git(app, 'rev-parse', 'main')).toBe(before);
    git(app, what, '--abort');
    expect(await mergeTheJob()).toBe(git(app, 'rev-parse', 'main'));
  });

  test("a merge outlasts another program's lock on the refs", async () => {
    const lock = join(app, '.git', format === 'files' ? 'refs/heads/main.lock' : 'reftable/tables.list.lock');
    writeFileSync(lock, '');
    // Git's own patience is 100 ms.
    const release = setTimeout(() => rmSync(lock), 1000);
    expect(await mergeTheJob().finally(() => clearTimeout(release))).toBe(git(app, 'rev-parse', 'main'));
  });
});
