import { Refusal } from '../../../contract/refusal';
import { isFinal, OPEN_STATES } from '../../../contract/states';
import { Turnkeep } from '../../turnkeep';
import { EXIT } from '../exit-codes';
import { connect, leftRunningOf, reading, resolve } from '../host-access';
import { onInterrupt } from '../interrupt';
import { confirm } from '../output/outcome';
import { printJson, tell } from '../output/terminal';
import { counted } from '../output/wording';

export async function run(
  name: string | undefined,
  { all = false, json }: { all?: boolean; json?: boolean },
): Promise<number> {
  if (all === (name !== undefined)) throw new Refusal('invalid', 'Name one turn to stop, or give --all.');
  onInterrupt('The stop is not confirmed. It is safe to run this again.');
  if (name !== undefined) {
    const { kind, conversation, current } = await resolve(name);
    const turnkeep = new Turnkeep((await connect()).connection);
    const left = (await reading(leftRunningOf)).filter(
      ({ turn }) => turn === current || (kind === 'conversation' && turn.startsWith(`${conversation}/`)),
    );
    const view = await turnkeep.turn(current).stop();
    for (const { turn } of left)
      if (isFinal((await turnkeep.turn(turn).show()).state)) await turnkeep.turn(turn).stop();
    if (!json) for (const { command } of left) tell(`Ended what was left running: ${command ?? 'a command'}`);
    const ending = view.state === 'stopped' ? 'is stopped' : `had already ended (${view.state})`;
    const others = view.handoffs.some(({ turn }) => turn) ? ' Nothing that it handed on is still running.' : '';
    return confirm(view, `${view.turn} ${ending}.${others}`, json);
  }
  const open = await reading(({ turnkeep }) => turnkeep.list({ states: OPEN_STATES, limit: 1 }));
  if (open.length > 0) tell('Stopping every open turn.', 'dim');
  const left = await reading(leftRunningOf);
  if (left.length > 0) tell(`Ending ${counted(left.length, 'command')} that turns left running.`, 'dim');
  const views = open.length + left.length === 0 ? [] : await new Turnkeep((await connect()).connection).stopAll();
  if (json) printJson(views);
  else
    tell(
      views.length === 0
        ? 'No turn is open.'
        : `Stopped ${counted(views.filter(({ state }) => state === 'stopped').length, 'turn')}.`,
    );
  return EXIT.ok;
}
