import { isFinal } from '../../../contract/states';
import type { TurnView } from '../../../contract/turn';
import type { LogEntry } from '../../../contract/jobs/log';
import { isUnknownRoute } from '../../http';
import type { Turn } from '../../turn';
import { EXIT } from '../exit-codes';
import { reading } from '../host-access';
import { print, printJson, tell } from '../output/terminal';

export async function run(name: string, { json }: { json?: boolean }): Promise<number> {
  return reading(async ({ turnkeep, isHostUp }) => {
    const turn = turnkeep.turn((await turnkeep.resolve(name)).current);
    const view = await turn.show();
    if (json) printJson(view);
    else {
      const family = new Map<string, TurnView>([[view.turn, view]]);
      for (const { handoffs } of family.values()) {
        for (const { turn } of handoffs) if (turn !== null) family.set(turn, await turnkeep.turn(turn).show());
      }
      const { storyOf } = await import('../output/story.js');
      print(storyOf(view, await turn.journal(), family, await commandsOf(turn)).join('\n'));
    }
    if (!isHostUp && !isFinal(view.state)) {
      tell('The host is not up, so this turn stands still. Start it: turnkeep up --detach', 'yellow');
    }
    return EXIT.ok;
  });
}

async function commandsOf(turn: Turn): Promise<LogEntry[] | null> {
  const entries = [];
  try {
    for await (const entry of turn.log()) entries.push({ ...entry, output: null });
    return entries;
  } catch (error) {
    if (isUnknownRoute(error)) return null;
    throw error;
  }
}
