import { Conversation } from '../../conversation';
import { EXIT } from '../exit-codes';
import { connect, resolve } from '../host-access';
import { whatIsLeft } from '../output/removals';
import { jsonText, print } from '../output/terminal';

export async function run(names: string[], { json }: { json?: boolean }): Promise<number> {
  const conversations = new Set<string>();
  for (const name of names) conversations.add((await resolve(name)).conversation);
  const { connection } = await connect();
  for (const conversation of conversations) {
    const removal = await new Conversation(connection, conversation).discard();
    print(...(json ? [jsonText(removal)] : [`Discarded ${removal.conversation}.`, ...whatIsLeft(removal)]));
  }
  return EXIT.ok;
}
