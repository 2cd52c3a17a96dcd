import { checkText } from '../../../contract/jobs/limits';
import { reach } from '../host-access';
import { readText } from '../input';
import { confirm } from '../output/outcome';

export async function run(name: string, argument: string | undefined, { json }: { json?: boolean }): Promise<number> {
  const text = argument === undefined ? undefined : await readText(argument);
  if (text !== undefined) checkText(text, { mayBeBlank: false });
  const view = await (await reach(name)).resume(text);
  return confirm(view, `Resumed. To follow it: turnkeep wait ${view.turn}`, json);
}
