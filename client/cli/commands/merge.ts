import type { MergeOptions } from '../../../contract/jobs/review';
import { Conversation } from '../../conversation';
import { EXIT } from '../exit-codes';
import { connect, resolve } from '../host-access';
import { totalOf } from '../output/diffs';
import { oneLine, print, printJson, tell } from '../output/terminal';
import { indent } from '../output/wording';
import { yesOrNo } from '../yes-or-no';

export async function run(name: string, { json, ...options }: MergeOptions & { json?: boolean }): Promise<number> {
  const { conversation } = await resolve(name);
  const job = new Conversation((await connect()).connection, conversation);
  let merged = await job.merge(options);
  if (json) printJson(merged);
  else {
    if (merged.outcome === 'conflict') {
      const about = `${conversation} conflicts with ${merged.into}, so nothing was changed:\n${indent(merged.conflicts.map(oneLine).join('\n'))}`;
      if (merged.resolving !== null || !process.stdin.isTTY || !process.stderr.isTTY) tell(about, 'yellow');
      else if (await yesOrNo(about, 'Have the agent resolve it?'))
        merged = await job.merge({ ...options, resolve: true });
    }
    const { outcome, into, commit, changes, resolving } = merged;
    if (commit && changes)
      print(oneLine(`Merged ${conversation} into ${into} as ${commit.slice(0, 10)}: ${totalOf(changes)}`));
    else if (outcome === 'unchanged')
      print(oneLine(`Nothing to merge: ${conversation} has nothing that ${into} has not had already.`));
    else if (resolving)
      tell(`The agent is resolving it. Next: turnkeep wait ${resolving} && turnkeep merge ${conversation}`);
    else tell(`To have the agent resolve it: turnkeep merge ${conversation} --resolve`);
    for (const warning of merged.warnings) tell(warning, 'yellow');
  }
  return merged.outcome === 'conflict' ? EXIT.otherEnding : EXIT.ok;
}
