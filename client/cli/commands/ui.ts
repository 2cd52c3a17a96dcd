import { Refusal } from '../../../contract/refusal';
import { isUnknownRoute } from '../../http';
import { Turnkeep } from '../../turnkeep';
import { openInBrowser } from '../browser';
import { EXIT } from '../exit-codes';
import { connect } from '../host-access';
import { print, printJson, tell } from '../output/terminal';
import { counted } from '../output/wording';

interface Options {
  open: boolean;
  signOut?: boolean;
  json?: boolean;
}

export async function run(options: Options): Promise<number> {
  const turnkeep = new Turnkeep((await connect()).connection);
  await (options.signOut ? signOut(turnkeep, options) : signIn(turnkeep, options)).catch((error: unknown) => {
    if (!isUnknownRoute(error)) throw error;
    throw new Refusal(
      'conflict',
      'The running host is of a release with no console. Run turnkeep down, and then this.',
    );
  });
  return EXIT.ok;
}

async function signIn(turnkeep: Turnkeep, { open, json }: Options): Promise<void> {
  const { url } = await turnkeep.consoleLink();
  if (json) printJson({ url });
  else if (open && (await openInBrowser(url)))
    print(`The console is open in your browser, at ${url.replace(/#.*/, '')}`);
  else {
    tell(`${open ? 'No browser could be opened. ' : ''}This link works once, for two minutes:`, 'dim');
    print(url);
  }
}

async function signOut(turnkeep: Turnkeep, { json }: Options): Promise<void> {
  const ended = await turnkeep.endConsoleSessions();
  if (json) printJson(ended);
  else print(`Ended ${counted(ended.length, 'session')}. No browser is signed in.`);
}
