/** How the host's programs report to the command that spawned them. */
import { homeAt } from '../../contract/home';
import { messageOf, Refusal } from '../../contract/refusal';
import { explained } from './disk';

/** Resolves once the message has left, or at once if nobody is listening. */
export function tellParent(message: object): Promise<void> {
  return new Promise((resolve) => (process.connected ? process.send?.(message, () => resolve()) : resolve()));
}

export async function failAndExit(thrown: unknown): Promise<never> {
  const error = explained(thrown, homeAt());
  const code = error instanceof Refusal ? error.code : null;
  if (process.connected) await tellParent({ type: 'failed', code, message: messageOf(error) });
  else console.error(messageOf(error));
  process.exit(code === 'invalid' ? 2 : 1);
}
