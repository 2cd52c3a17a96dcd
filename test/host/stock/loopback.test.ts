import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { run, say } from '../../../testkit';
import { User } from '../../support/user';
import { CLI } from '../../support/command';

const SENDING_CALLS = 'trace=connect,sendto,sendmsg,sendmmsg';

test('from the start of a host to its end, no process sends anything beyond loopback', async () => {
  const user = await User.create();
  try {
    user.model.script = ({ step }) => (step === 0 ? run('true') : say('Done'));
    const trace = join(user.dir, 'trace');
    const strace = ['-f', '--seccomp-bpf', '-s', '0', '-e', SENDING_CALLS, '-o', trace];
    const script = '"$NODE" "$CLI" ask Go; "$NODE" "$CLI" down';
    const { child, done } = user.spawn('strace', [...strace, 'sh', '-c', script], { NODE: process.execPath, CLI });
    child.stdin.end();
    expect(await done).toMatchObject({ code: 0, stdout: expect.stringContaining('Done\n') });

    const addressed = readFileSync(trace, 'utf8').match(/\{sa_family=AF_INET[^}]*/g);
    expect(addressed).toContainEqual(expect.stringContaining(`htons(${new URL(user.model.url).port})`));
    // A resolver on loopback would pass the name on.
    expect(addressed.filter((each) => !/"(127\.0\.0\.1|::1)"/.test(each) || each.includes('htons(53)'))).toEqual([]);
  } finally {
    await user.leave();
  }
});
