import type { Named } from '../../../contract/host-api';
import { Turnkeep } from '../../turnkeep';
import { EXIT } from '../exit-codes';
import { connect, reading, resolve } from '../host-access';
import { LogPrinter } from '../output/log-printer';
import { drained, jsonText, print } from '../output/terminal';

export async function run(name: string, { follow, json }: { follow?: boolean; json?: boolean }): Promise<number> {
  const printLog = async (turnkeep: Turnkeep, { kind, turn, conversation }: Named): Promise<number> => {
    const printer = new LogPrinter();
    for await (const entry of (kind === 'turn' ? turnkeep.turn(turn) : turnkeep.conversation(conversation)).log({
      follow,
    })) {
      print(...(json ? [jsonText(entry)] : printer.linesOf(entry)));
      await drained();
    }
    return EXIT.ok;
  };
  if (!follow) return reading(async ({ turnkeep }) => printLog(turnkeep, await turnkeep.resolve(name)));
  const named = await resolve(name);
  return printLog(new Turnkeep((await connect()).connection), named);
}
