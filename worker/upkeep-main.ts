/** A program: runs `doctor` or `backup <folder>` beside the host or without one, and reports to the CLI that spawned it. */
import '../contract/code-cache';
import { homeAt } from '../contract/home';
import { messageOf, Refusal } from '../contract/refusal';

async function perform([job, folder = '']: string[]): Promise<unknown> {
  if (job === 'doctor') return (await import('./doctor/doctor.js')).examine(homeAt());
  await (await import('./home/backup.js')).backUp(homeAt(), folder);
  return null;
}

void perform(process.argv.slice(2))
  .then(
    (result) => ({ type: 'ready', result }),
    (error: unknown) => ({
      type: 'failed',
      code: error instanceof Refusal ? error.code : null,
      message: messageOf(error),
    }),
  )
  .then((message) => process.send?.(message, () => process.exit()));
