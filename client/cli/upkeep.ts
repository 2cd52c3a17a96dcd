import { homeAt } from '../../contract/home';
import { outcomeOf, spawnProgram } from '../host-program';
import { progress } from './host-access';

/** Runs a job that needs the worker's code but no host, and resolves with its result. */
export async function runUpkeep(...args: ['doctor'] | ['backup', string]): Promise<unknown> {
  const child = spawnProgram('dist/worker/upkeep-main.js', args, homeAt(), {
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  const outcome = await outcomeOf(child, progress);
  if ('result' in outcome) return outcome.result;
  throw new Error(
    `${args[0]} could not run. If Node was upgraded since Turnkeep was installed, install Turnkeep again.`,
  );
}
