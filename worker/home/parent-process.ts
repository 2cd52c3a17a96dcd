/** How the host's programs report to the command that spawned them. */
import { messageOf, Refusal } from '../../contract/refusal';

/** Resolves once the message has left, or at once if nobody is listening. */
export function tellParent(message: object): Promise<void> {
  return new Promise((resolve) => (process.connected ? process.send?.(message, () => resolve()) : resolve()));
}

export async function failAndExit(error: unknown): Promise<never> {
  const code = error instanceof Refusal ? error.code : null;
  if (process.connected) await tellParent({ type: 'failed', code, message: messageOf(error) });
  else console.error(messageOf(error));
  process.exit(code === 'invalid' ? 2 : 1);
}
