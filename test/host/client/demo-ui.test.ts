import { existsSync } from 'node:fs';
import { processesWithEnv } from '../../../activities/os/processes';
import { until } from '../../support/until';
import { User } from '../../support/user';

test('`demo --ui` gives a link to a console with a night in it, and leaves nothing behind', async () => {
  const user = await User.create();
  try {
    // Whatever the demo starts inherits this, so it can be found afterwards.
    user.env.TMPDIR = user.folder('t');
    const demo = user.start('demo', '--ui', '--json');
    let printed = '';
    demo.child.stdout.on('data', (chunk) => (printed += chunk));
    await until(() => printed.endsWith('\n') || demo.child.exitCode !== null, 200_000);
    const { url, home } = JSON.parse(printed);
    const [origin, code] = url.split('/ui/#code=');
    const signedIn = await fetch(`${origin}/v1/console/sessions`, { method: 'POST', body: JSON.stringify({ code }) });
    const headers = { authorization: `Bearer ${(await signedIn.json()).secret}` };
    expect((await (await fetch(`${origin}/v1/inbox`, { headers })).json()).counts.needs_you).toBe(4);

    demo.child.kill('SIGINT');
    expect(await demo.done).toEqual({ code: 130, stdout: printed, stderr: '' });
    expect([existsSync(home), await processesWithEnv('TMPDIR', user.env.TMPDIR)]).toEqual([false, []]);
    expect(user.model.requests).toEqual([]);
  } finally {
    await user.leave();
  }
}, 240_000);
