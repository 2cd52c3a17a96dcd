import { readdirSync } from 'node:fs';
import { stripVTControlCharacters as plain } from 'node:util';
import { processesWithEnv } from '../../../activities/os/processes';
import { User } from '../../support/user';

let user: User;
let scratch: string;

beforeEach(async () => {
  user = await User.create('this: [is not even YAML');
  scratch = user.folder('t');
  // Whatever the demo starts inherits this, so it can be found afterwards.
  user.env.TMPDIR = scratch;
});
afterEach(() => user.leave());

const ownFiles = () => [user.home, user.env.CODEX_HOME, user.cwd].map((dir) => readdirSync(dir, { recursive: true }));

async function expectNoTrace(before) {
  expect(await processesWithEnv('TMPDIR', scratch)).toEqual([]);
  expect(readdirSync(scratch).filter((name) => name.startsWith('turnkeep-'))).toEqual([]);
  expect(ownFiles()).toEqual(before);
  expect(user.model.requests).toEqual([]);
}

test("the demo survives a kill and a usage limit, shows its evidence, and leaves the user's own homes alone", async () => {
  const before = ownFiles();
  const { code, stdout, stderr } = await user.run('demo');
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout).toMatch(
    /model is scripted[^]*\$ sh pay[^]*kill -9 \d+[^]*Paid 3 invoices[^]*waiting: quota[^]*all tests pass[^]*FAIL[^]*kept back[^]*ok: the[^]*completed[^]*✓ The false claim/,
  );
  expect(stdout).toMatch(/✓ The command ran once .* 1 payment\n +✓ The model got the request once .* 1 of \d+ calls/);
  await expectNoTrace(before);
});

test.each([
  ['while the host starts', '1. Send'],
  ['while the command runs and no host does', 'kill -9'],
])('Ctrl-C, pressed twice %s, leaves nothing behind', async (_, moment) => {
  const before = ownFiles();
  const demo = user.onTerminal(['demo']);
  await demo.shows(moment);
  demo.child.stdin.write('\x03');
  await demo.shows('Cleaning up');
  demo.child.stdin.write('\x03');
  const { code, stdout } = await demo.done;
  expect([code, plain(stdout)]).toEqual([130, expect.stringContaining('its folder is removed')]);
  await expectNoTrace(before);
});
