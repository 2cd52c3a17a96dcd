import { checkName } from '../../../contract/names';
import { Schedules } from '../../schedules';
import { EXIT } from '../exit-codes';
import { connect } from '../host-access';
import { print, printJson } from '../output/terminal';

export async function run(name: string, { json }: { json?: boolean }): Promise<number> {
  checkName('schedule name', name);
  const schedule = await new Schedules((await connect()).connection).remove(name);
  if (json) printJson(schedule);
  else print(`Removed ${name}. A turn that it has started goes on.`);
  return EXIT.ok;
}
