import { spawn } from 'node:child_process';
import { packageFile } from '../../../contract/home';
import { Refusal } from '../../../contract/refusal';
import { standFor } from '../attached';

/** In a process group of its own, the demo alone hears Ctrl-C, and a second one cannot kill its clean-up. */
export function run({ ui, open, json }: { ui?: boolean; open: boolean; json?: boolean }): Promise<number> {
  if (!ui && (json || !open)) throw new Refusal('invalid', '--json and --no-open are for turnkeep demo --ui.');
  const args = [packageFile('dist/testkit/demo.js'), ...(ui ? [json ? 'json' : open ? 'open' : 'print'] : [])];
  return standFor(spawn(process.execPath, args, { stdio: ['ignore', 'inherit', 'inherit'], detached: true }));
}
