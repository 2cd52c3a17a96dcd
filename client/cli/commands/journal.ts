import { splitTurnName } from '../../../contract/names';
import { rawRecords } from '../../journal-records';
import { EXIT } from '../exit-codes';
import { reading } from '../host-access';
import { fit } from '../output/table';
import { columnsOf, jsonText, oneLine, print } from '../output/terminal';
import { clock } from '../output/wording';

/** A pipe gets JSON Lines with or without --json: the short form leaves things out, and is only for the eye. */
export async function run(turn: string, { json }: { json?: boolean }): Promise<number> {
  splitTurnName(turn);
  const columns = json ? Infinity : columnsOf(process.stdout);
  for (const record of await reading(({ connection }) => rawRecords(connection, turn))) {
    if (columns === Infinity) print(jsonText(record));
    else {
      const data = jsonText(record.data).slice(0, 2 * columns);
      print(fit(`${clock(record.at)}  ${oneLine(record.type).padEnd(14)}  ${data}`, columns));
    }
  }
  return EXIT.ok;
}
