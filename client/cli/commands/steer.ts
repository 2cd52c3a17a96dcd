import { checkText } from '../../../contract/jobs/limits';
import { reach } from '../host-access';
import { readText } from '../input';
import { confirm } from '../output/outcome';

export async function run(
  name: string,
  argument: string,
  { id, json }: { id?: string; json?: boolean },
): Promise<number> {
  const text = await readText(argument);
  checkText(text, { mayBeBlank: false });
  const turn = await reach(name);
  const { view, next } = await turn.steer(text, { id });
  const message =
    next === null
      ? `Stored. The text goes to ${view.turn}, or becomes the next turn if that one ends first.`
      : `${view.turn} could not take the text, so it is the next turn. To follow it: turnkeep wait ${next}`;
  return confirm(view, message, json);
}
