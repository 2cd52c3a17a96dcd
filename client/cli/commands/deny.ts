import { reach } from '../host-access';
import { confirm } from '../output/outcome';

export async function run(name: string, id: string | undefined, { json }: { json?: boolean }): Promise<number> {
  const view = await (await reach(name)).deny(id);
  return confirm(view, `Denied. To follow the turn: turnkeep wait ${view.turn}`, json);
}
