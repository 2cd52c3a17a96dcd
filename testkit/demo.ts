/** The program behind `turnkeep demo`: it sets up a throwaway host, and removes it however the demo ends. */
import { once } from 'node:events';
import { constants } from 'node:os';
import { paint, print, tell } from '../client/cli/output/terminal';
import { messageOf } from '../contract/refusal';
import { DemoNight } from './demo-night/night';
import { showNight } from './demo-night/show';
import { play } from './demo-scenes';
import { TestHost } from './test-host';

const ENDING_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

async function main(): Promise<number> {
  const interruption = new AbortController();
  const interrupted = once(interruption.signal, 'abort').then(() => 128 + Number(interruption.signal.reason));
  for (const name of ENDING_SIGNALS) process.on(name, () => interruption.abort(constants.signals[name]));
  // A closed terminal or pipe must not cut the clean-up short.
  for (const stream of [process.stdout, process.stderr])
    stream.on('error', () => interruption.abort(constants.signals.SIGPIPE));

  // How the console's link is given: open, print or json. Without it, the demo plays in the terminal.
  const mode = process.argv[2];
  const say = mode === 'json' ? (): void => undefined : print;
  const subject = mode
    ? "a night's work, in the console"
    : 'one turn, through a crash, a usage limit and a false claim';
  say(
    `${paint('Turnkeep demo', 'bold')}: ${subject}`,
    `${paint('The model is scripted', 'yellow')}, so this needs no login and spends nothing.`,
    'Codex, Temporal and the host are the real programs, in a throwaway folder.',
  );
  const night = mode ? await DemoNight.prepare() : null;
  const host =
    night?.host ?? (await TestHost.prepare({ codex: { provider: 'stock' }, config: { timings: { recheck: '1s' } } }));
  let code: number;
  try {
    const playing = night && mode ? showNight(night, mode, interruption.signal) : play(host, interruption.signal);
    code = await Promise.race([playing.then((isProved) => (isProved ? 0 : 1)), interrupted]);
  } catch (error) {
    tell(`\nThe demo could not go on. ${messageOf(error)}\nTo check this machine: turnkeep doctor`, 'red');
    code = 1;
  }
  if (interruption.signal.aborted) say('', 'Cleaning up.');
  await host.close();
  say('', paint('Every process of the demo has ended, and its folder is removed.', 'dim'));
  if (code === 0) say(`Now with your own Codex login:  ${paint('turnkeep ask "Explain this project"', 'bold')}`);
  return code;
}

void main().then(
  (code) => process.exit(code),
  (error: unknown) => {
    tell(messageOf(error), 'red');
    process.exit(1);
  },
);
