import { reach } from '../host-access';
import { confirm } from '../output/outcome';

export async function run(name: string, id: string | undefined, { json }: { json?: boolean }): Promise<number> {
  const view = await (await reach(name)).approve(id);
  return confirm(view, `Approved. To follow the turn: turnkeep wait ${view.turn}`, json);
}
