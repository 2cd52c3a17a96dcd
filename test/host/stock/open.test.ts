/** `open` on a terminal, with Codex's own screen. */
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { say } from '../../../testkit';
import { until } from '../../support/until';
import { User } from '../../support/user';

const CTRL_D = '\x04';

let user: User;
beforeAll(async () => (user = await User.create()));
afterAll(() => user.leave());

test('the thread is busy until the person leaves Codex, and no longer', async () => {
  user.repository('app');
  // Or Codex would first ask whether to trust the folder.
  const trust = `\n[projects.${JSON.stringify(user.cwd)}]\ntrust_level = "trusted"\n`;
  appendFileSync(join(user.env.CODEX_HOME, 'config.toml'), trust);
  user.model.script = () => say('Marmalade');
  await user.run('ask', '-c', 'handed', 'First');
  const conversation = user.sdk().conversation('handed');
  const outcomeOf = (turn) =>
    until(async () => {
      const { state, reason } = await turn.show();
      return state === 'waiting' ? reason : state === 'completed' && state;
    });

  const { child, shows } = user.onTerminal(['open', 'handed']);
  await shows('Marmalade');
  const during = await conversation.send('During');
  expect(await outcomeOf(during)).toBe('thread_busy');
  await during.stop();

  // The screen drops keys while it starts.
  await until(() => (child.stdin.write(CTRL_D), child.exitCode !== null));
  expect(await outcomeOf(await conversation.send('After'))).toBe('completed');
});
