import { reach } from '../host-access';
import { confirm } from '../output/outcome';

export async function run(name: string, key: string | undefined, { json }: { json?: boolean }): Promise<number> {
  const view = await (await reach(name)).resend(key);
  return confirm(view, `It will be sent again. To see how that went: turnkeep show ${view.turn}`, json);
}
