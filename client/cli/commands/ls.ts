import { setTimeout as sleep } from 'node:timers/promises';
import { Refusal } from '../../../contract/refusal';
import { OPEN_STATES, STATES, isFinal, type State } from '../../../contract/states';
import type { TurnView } from '../../../contract/turn';
import { homeAt } from '../../../contract/home';
import { findHost } from '../../local-host';
import type { ListOptions, Turnkeep } from '../../turnkeep';
import { sinceOf } from '../duration';
import { EXIT } from '../exit-codes';
import { listWithoutAnswers, reading, warnOfConfig } from '../host-access';
import { fit } from '../output/table';
import { turnTable } from '../output/turn-table';
import { columnsOf, jsonText, paint, print, printJson, tell } from '../output/terminal';

const REFRESH_MS = 1000;
const HOST_IS_DOWN = 'The host is not up, so open turns stand still. Start it: turnkeep up --detach';
const ENTER_SCREEN = '\x1b[?1049h';
const LEAVE_SCREEN = '\x1b[?1049l';
const TO_TOP = '\x1b[H';
const CLEAR_LINE = '\x1b[K';
const CLEAR_BELOW = '\x1b[J';

interface Options {
  state?: string[];
  conversation?: string;
  agent?: string;
  since?: string;
  limit: number;
  watch?: boolean;
  json?: boolean;
}

export async function run({ state, conversation, agent, since, limit, watch, json = false }: Options): Promise<number> {
  const filter = { states: state && statesOf(state), conversation, agent, since: sinceOf(since), limit };
  if (watch) return keepListing(filter, json);
  return reading(async ({ turnkeep, status, isHostUp }) => {
    const found = await list(turnkeep, { ...filter, limit: limit + 1 }, json);
    const views = found.slice(0, limit);
    warnOfConfig(status);
    if (json) printJson(views);
    else if (views.length > 0) print(...turnTable(views));
    else
      tell((state ?? conversation ?? agent ?? since) ? 'No turn matches.' : 'No turns yet. Try: turnkeep ask "Hello"');
    if (found.length > limit) tell(`These are the first ${limit}. For more: --limit ${limit * 10}`, 'dim');
    if (!isHostUp && views.some((view) => !isFinal(view.state))) tell(HOST_IS_DOWN, 'yellow');
    return EXIT.ok;
  });
}

function list(turnkeep: Turnkeep, filter: ListOptions, json: boolean): Promise<TurnView[]> {
  return json ? turnkeep.list(filter) : listWithoutAnswers(turnkeep, filter);
}

/** A terminal is redrawn. A pipe gets the list again whenever a turn has changed. */
async function keepListing(filter: ListOptions, json: boolean): Promise<never> {
  const isScreen = process.stdout.isTTY && !json;
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(EXIT.ok));
  process.stdout.on('error', () => process.exit(EXIT.ok));
  let last: string | undefined;
  for (;;) {
    const [views, isHostUp] = await reading(
      async (source) => [await list(source.turnkeep, filter, json), source.isHostUp] as const,
    );
    if (isScreen && last === undefined) {
      process.stdout.write(ENTER_SCREEN);
      process.on('exit', () => process.stdout.write(LEAVE_SCREEN));
    }
    const now = jsonText(views);
    if (!isScreen && now !== last) print(...(json ? [now] : [...turnTable(views), '']));
    last = now;
    // Without a host nothing changes but the ages.
    do {
      if (isScreen) draw(views, isHostUp);
      await sleep(REFRESH_MS);
    } while (!isHostUp && (await findHost(homeAt())) === null);
  }
}

function draw(views: TurnView[], isHostUp: boolean): void {
  const footer = fit(isHostUp ? 'Ctrl-C leaves. The turns go on.' : HOST_IS_DOWN, columnsOf(process.stdout) - 1);
  const lines = [...turnTable(views).slice(0, (process.stdout.rows || Infinity) - 2), '', paint(footer, 'dim')];
  process.stdout.write(TO_TOP + lines.map((line) => CLEAR_LINE + line).join('\n') + CLEAR_BELOW);
}

function statesOf(options: string[]): State[] {
  return options
    .join(',')
    .split(',')
    .flatMap((word) => {
      const states = word === 'open' ? OPEN_STATES : STATES.filter((state) => state === word);
      if (states.length > 0) return states;
      throw new Refusal('invalid', `"${word}" is not a state. Choose from ${STATES.join(', ')} and open.`);
    });
}
