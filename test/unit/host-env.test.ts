import { execFileSync } from 'node:child_process';
import { lastingEnv } from '../../contract/host-env';

const USERS = {
  PATH: '/usr/bin:/bin',
  HOME: '/home/me',
  CODEX_HOME: '/codex',
  GIT_SSH_COMMAND: 'ssh -i key',
  GIT_CONFIG_GLOBAL: '/dev/null',
};
const printed = (text: string) =>
  Object.fromEntries(text.split('\0').flatMap((line) => (line ? [line.split(/=(.*)/s, 2)] : [])));

test('all that git adds for a command of its own is taken away again', () => {
  const args = ['--git-dir=/a/.git', '--literal-pathspecs', '--no-pager', '-c', 'alias.show-env=!env -0', 'show-env'];
  const env = printed(execFileSync('git', args, { env: USERS, encoding: 'utf8' }));
  expect(env).toMatchObject({ GIT_DIR: '/a/.git' });
  expect(lastingEnv(env)).toEqual(USERS);
});

test('so is every variable that git calls local to a repository', () => {
  const names = execFileSync('git', ['rev-parse', '--local-env-vars'], { encoding: 'utf8' }).trim().split('\n');
  const underGit = { ...USERS, GIT_EXEC_PATH: '/git-core', PATH: `/git-core:${USERS.PATH}` };
  expect(lastingEnv({ ...underGit, ...Object.fromEntries(names.map((name) => [name, 'x'])) })).toEqual(USERS);
});

test.each([
  [
    'npm',
    { npm_execpath: '/npm', npm_config_prefix: '/a', INIT_CWD: '/a', PATH: `/a/node_modules/.bin:${USERS.PATH}` },
  ],
  ['make', { MAKEFLAGS: '-n --jobserver-auth=3,4', MAKELEVEL: '1' }],
  ['an agent', { CODEX_THREAD_ID: 't', CODEX_SANDBOX_NETWORK_DISABLED: '1' }],
])('so is what %s adds', (_, added) => expect(lastingEnv({ ...USERS, ...added })).toEqual(USERS));

test('the same names stay when the user has set them', () => {
  const own = { GIT_AUTHOR_NAME: 'Me', GIT_EDITOR: 'vi', npm_config_cache: '/c', PATH: '/me/node_modules/.bin:/bin' };
  expect(lastingEnv(own)).toEqual(own);
});
