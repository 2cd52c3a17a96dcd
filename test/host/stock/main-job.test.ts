import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run, say } from '../../../testkit';
import { User } from '../../support/user';

test('with only a login in its Codex home, ask answers, runs a command and takes a second turn', async () => {
  const user = await User.create();
  try {
    const repository = user.repository('app');
    writeFileSync(join(repository, 'AGENTS.md'), 'Answer in one line.');
    const config = join(user.env.CODEX_HOME, 'config.toml');
    expect(existsSync(config)).toBe(false);
    user.model.script = ({ lastText, step }) =>
      lastText === 'Again' ? say('Second') : step === 0 ? run('echo ran >> effects') : say('First');

    expect(await user.json('ask', 'What does this repository do?')).toMatchObject({ detail: null, answer: 'First' });
    expect(await user.run('ask', 'Again')).toMatchObject({ code: 0, stdout: 'Second\n' });
    expect(readFileSync(join(repository, 'effects'), 'utf8')).toBe('ran\n');
    expect(user.model.requests.at(-1)).toMatchObject({
      texts: ['What does this repository do?', 'Again'],
      body: { type: 'response.create' },
      rawBody: expect.stringContaining('Answer in one line.'),
      codeMode: true,
    });
    expect(existsSync(config) ? readFileSync(config, 'utf8') : '').toBe('');
  } finally {
    await user.leave();
  }
});
