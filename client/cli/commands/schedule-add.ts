import { checkText } from '../../../contract/jobs/limits';
import { checkName } from '../../../contract/names';
import { Schedules } from '../../schedules';
import { EXIT } from '../exit-codes';
import { connect } from '../host-access';
import { readText } from '../input';
import { oneLine, print, printJson } from '../output/terminal';
import { clock } from '../output/wording';

interface Options {
  cron: string;
  timeZone?: string;
  conversation?: string;
  agent?: string;
  cd?: string;
  worktree?: boolean;
  base?: string;
  until?: string;
  json?: boolean;
}

export async function run(name: string, argument: string, { json, cd, ...options }: Options): Promise<number> {
  checkName('schedule name', name);
  const text = await readText(argument);
  checkText(text, { mayBeBlank: false });
  const schedule = await new Schedules((await connect()).connection).add(name, { ...options, text, workspace: cd });
  const { cron, timeZone, nextAt, conversation, workspace } = schedule;
  if (json) printJson(schedule);
  else {
    print(
      oneLine(
        `${name} runs at ${cron} (${timeZone}), while the host is up.${nextAt ? ` Next: ${clock(nextAt)}.` : ''}`,
      ),
      ...(schedule.worktree
        ? [oneLine(`Each time it works in a new worktree of ${workspace ?? ''}, as the conversation ${name}-<time>.`)]
        : [
            oneLine(`It works in ${workspace ?? 'a folder of its own'}, as the conversation ${conversation}.`),
            `To see its turns: turnkeep ls -c ${conversation}`,
          ]),
    );
  }
  return EXIT.ok;
}
