import { reach } from '../host-access';
import { confirm } from '../output/outcome';

/** One word alone is an id, so that a slip in an id is refused, and does not deny whatever is pending. */
const LIKE_AN_ID = /^[\w-]+$/;

export async function run(
  name: string,
  first: string | undefined,
  second: string | undefined,
  options: { note?: string; json?: boolean },
): Promise<number> {
  const isNote = first !== undefined && second === undefined && !LIKE_AN_ID.test(first);
  const view = await (await reach(name)).deny(isNote ? undefined : first, options.note ?? (isNote ? first : second));
  return confirm(view, `Denied. To follow the turn: turnkeep wait ${view.turn}`, options.json);
}
