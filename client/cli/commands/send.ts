import { EXIT, needsPerson } from '../exit-codes';
import { tellNotes, tellOutcome, tellStatus } from '../output/outcome';
import { sideBySide, submit, type RequestOptions } from '../submit';
import { print, printJson, tell } from '../output/terminal';

export async function run(text: string | undefined, options: RequestOptions): Promise<number> {
  const submitted = await submit(text, options);
  if (typeof submitted === 'number') return submitted;
  const { view } = submitted.sent;
  if (options.json) printJson(view);
  else print(view.turn);
  tellNotes(view.notes);
  if (needsPerson(view)) tellOutcome(view);
  else tellStatus(view.turn, view, '');
  const hint = sideBySide(submitted.sent);
  if (hint) tell(hint, 'dim');
  return EXIT.ok;
}
