import { resolve } from 'node:path';
import { homeAt } from '../../../contract/home';
import { EXIT } from '../exit-codes';
import { inert, print, printJson } from '../output/terminal';
import { runUpkeep } from '../upkeep';

export async function run(folder: string, { json }: { json?: boolean }): Promise<number> {
  const [home, backup] = [homeAt().dir, resolve(folder)];
  await runUpkeep('backup', backup);
  if (json) printJson({ home, backup });
  else print(inert(`Copied ${home} to ${backup}. It holds the home's token and secrets, so keep it private.`));
  return EXIT.ok;
}
