/** The program behind `turnkeep demo`: it sets up a throwaway host, and removes it however the demo ends. */
import { once } from 'node:events';
import { constants } from 'node:os';
import { paint, print, tell } from '../client/cli/output/terminal';
import { messageOf } from '../contract/refusal';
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

  print(
    `${paint('Turnkeep demo', 'bold')}: one turn, through a crash, a usage limit and a false claim`,
    `${paint('The model is scripted', 'yellow')}, so this needs no login and spends nothing.`,
    'Codex, Temporal and the host are the real programs, in a throwaway folder.',
  );
  const host = await TestHost.prepare({ codex: { provider: 'stock' }, config: { timings: { recheck: '1s' } } });
  let code: number;
  try {
    code = await Promise.race([play(host, interruption.signal).then((isProved) => (isProved ? 0 : 1)), interrupted]);
  } catch (error) {
    tell(`\nThe demo could not go on. ${messageOf(error)}\nTo check this machine: turnkeep doctor`, 'red');
    code = 1;
  }
  if (interruption.signal.aborted) print('', 'Cleaning up.');
  await host.close();
  print('', paint('Every process of the demo has ended, and its folder is removed.', 'dim'));
  if (code === 0) print(`Now with your own Codex login:  ${paint('turnkeep ask "Explain this project"', 'bold')}`);
  return code;
}

void main().then(
  (code) => process.exit(code),
  (error: unknown) => {
    tell(messageOf(error), 'red');
    process.exit(1);
  },
);
