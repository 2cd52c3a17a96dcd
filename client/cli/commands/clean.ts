import { Turnkeep } from '../../turnkeep';
import { EXIT } from '../exit-codes';
import { connect } from '../host-access';
import { whatIsLeft } from '../output/removals';
import { print, printJson, tell } from '../output/terminal';

export async function run({ dryRun, json }: { dryRun?: boolean; json?: boolean }): Promise<number> {
  const removals = await new Turnkeep((await connect()).connection).clean({ dryRun });
  if (json) printJson(removals);
  else if (removals.length === 0) tell('No worktree is merged, discarded or unchanged.');
  for (const removal of json ? [] : removals) {
    const verb = removal.kept !== null ? 'Kept' : dryRun ? 'Would remove' : 'Removed';
    print(
      `${verb} the worktree of ${removal.conversation} (${removal.why}).`,
      ...(dryRun && removal.kept === null ? [] : whatIsLeft(removal)),
    );
  }
  return EXIT.ok;
}
