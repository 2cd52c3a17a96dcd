import { openInBrowser } from '../../client/cli/browser';
import { paint, print } from '../../client/cli/output/terminal';
import { shellWord } from '../../contract/shell-words';
import type { DemoNight } from './night';

/** Plays the night, gives the link in the way that `mode` names, and lasts until it is interrupted. */
export async function showNight(night: DemoNight, mode: string, signal: AbortSignal): Promise<never> {
  const say = mode === 'json' ? (): void => undefined : print;
  say('');
  await night.play(signal, (turn, state) => say(`   ${turn.padEnd(20)}${paint(state, 'dim')}`));
  const { home, turnkeep } = night.host;
  const { url } = await turnkeep.consoleLink();
  if (mode === 'json') print(JSON.stringify({ url, home }));
  const isOpen = mode === 'open' && (await openInBrowser(url));
  say(
    '',
    isOpen ? 'The console is open in your browser.' : `This link works once, for two minutes:\n${url}`,
    paint(`For another: TURNKEEP_HOME=${shellWord(home)} turnkeep ui`, 'dim'),
    'Ctrl-C ends the demo.',
  );
  // The scripted model's server keeps the process alive.
  return new Promise(() => undefined);
}
