import { Schedules } from '../../schedules';
import { EXIT } from '../exit-codes';
import { connect } from '../host-access';
import { fit, table } from '../output/table';
import { oneLine, print, printJson, tell } from '../output/terminal';
import { clock } from '../output/wording';

const TITLE_WIDTH = 80;

export async function run({ json }: { json?: boolean }): Promise<number> {
  const schedules = await new Schedules((await connect()).connection).list();
  if (json) printJson(schedules);
  else if (schedules.length === 0) tell('No schedules yet. To see how to add one: turnkeep schedule add --help');
  else {
    const rows = schedules.map(({ name, cron, timeZone, nextAt, started, skipped, text }) => ({
      cells: [
        ...[name, cron, timeZone].map(oneLine),
        nextAt ? clock(nextAt) : 'paused',
        String(started),
        String(skipped),
        fit(oneLine(text), TITLE_WIDTH),
      ],
    }));
    print(...table(['NAME', 'CRON', 'ZONE', 'NEXT', 'STARTED', 'SKIPPED', 'REQUEST'], rows));
    for (const { name, problem } of schedules) if (problem) tell(`${name} cannot start a turn. ${problem}`, 'yellow');
  }
  return EXIT.ok;
}
