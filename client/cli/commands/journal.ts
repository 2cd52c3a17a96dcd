import { rawRecords } from '../../journal-records';
import { EXIT } from '../exit-codes';
import { reading } from '../host-access';
import { fit } from '../output/table';
import { columnsOf, jsonText, oneLine, print } from '../output/terminal';
import { clock } from '../output/wording';

/** A pipe gets JSON Lines with or without --json: the short form leaves things out, and is only for the eye. */
export async function run(name: string, { json }: { json?: boolean }): Promise<number> {
  const records = await reading(async ({ turnkeep, connection }) =>
    rawRecords(connection, (await turnkeep.resolve(name)).current),
  );
  const columns = json ? Infinity : columnsOf(process.stdout);
  for (const record of records) {
    if (columns === Infinity) print(jsonText(record));
    else {
      const data = jsonText(record.data).slice(0, 2 * columns);
      print(fit(`${clock(record.at)}  ${oneLine(record.type).padEnd(14)}  ${data}`, columns));
    }
  }
  return EXIT.ok;
}
