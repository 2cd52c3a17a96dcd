import { OPEN_STATES, isFinal } from '../../contract/states';
import type { TurnView } from '../../contract/turn';
import { streamTurn } from '../event-stream';
import type { Turnkeep } from '../turnkeep';
import { EXIT, exitCodeOf, needsPerson } from './exit-codes';
import { connect, reading } from './host-access';
import { onInterrupt } from './interrupt';
import { tellStatus } from './output/outcome';
import { turnTable } from './output/turn-table';
import { print, printJson, tell } from './output/terminal';
import { STYLE_OF, counted, stateOf } from './output/wording';

const EVERY = 1_000_000;

/** Waits until no turn can go on by itself, counting those sent meanwhile or since `from`. The highest exit code wins. */
export async function waitForAll(timeoutMs: number | undefined, json: boolean, from?: Date): Promise<number> {
  const since = from ?? new Date();
  const again = `turnkeep wait --all${from ? ` --since ${from.toISOString()}` : ''}`;
  onInterrupt(`Detached. The turns go on.\n  Return to them: ${again}\n  Stop them:      turnkeep stop --all`);
  const signal = timeoutMs === undefined ? undefined : AbortSignal.timeout(timeoutMs);
  const known = await reading(({ turnkeep }) => openOrSentSince(turnkeep, since));
  const open = known.filter(({ state }) => !isFinal(state));
  if (open.length > 0) {
    tell(`Waiting for ${counted(open.length, 'turn')}.`, 'dim');
    await untilAllRest(signal).catch((error: unknown) => {
      if (!signal?.aborted) throw error;
    });
  }
  const views = open.length === 0 ? known : await reading(({ turnkeep }) => lookAgain(turnkeep, open, since));
  views.sort((a, b) => exitCodeOf(b) - exitCodeOf(a) || a.createdAt.localeCompare(b.createdAt));
  if (json) printJson(views);
  else if (views.length > 0) print(...turnTable(views));
  else tell('No turn is open. To see those that have ended: turnkeep ls');
  const code = views.reduce<number>((highest, view) => Math.max(highest, exitCodeOf(view)), EXIT.ok);
  if (code === EXIT.notKnownYet) tell(`Some turns have not ended yet, and go on. Return to them: ${again}`);
  return code;
}

async function openOrSentSince(turnkeep: Turnkeep, since: Date): Promise<TurnView[]> {
  const open = await turnkeep.list({ states: OPEN_STATES, limit: EVERY });
  const sent = await turnkeep.list({ since, limit: EVERY });
  return lastOfEach([...sent, ...open]);
}

async function untilAllRest(signal: AbortSignal | undefined): Promise<void> {
  const { connection } = await connect(signal);
  for (;;) {
    const open = await reading((source) => source.turnkeep.list({ states: OPEN_STATES, limit: EVERY }));
    const moving = open.filter((view) => !needsPerson(view));
    if (moving.length === 0) return;
    for (const { turn } of moving.sort((a, b) => a.createdAt.localeCompare(b.createdAt))) {
      let said = '';
      for await (const event of streamTurn(connection, turn, { live: false, signal })) {
        if (event.type === 'status') said = tellStatus(turn, event, said);
        if (event.type !== 'view') continue;
        tell(`${turn} ${stateOf(event.view)}`, STYLE_OF[event.view.state]);
        break;
      }
    }
  }
}

async function lookAgain(turnkeep: Turnkeep, open: TurnView[], since: Date): Promise<TurnView[]> {
  const views: TurnView[] = [];
  for (const { turn } of open) views.push(await turnkeep.turn(turn).show());
  return lastOfEach([...views, ...(await turnkeep.list({ since, limit: EVERY }))]);
}

function lastOfEach(views: TurnView[]): TurnView[] {
  return [...new Map(views.map((view) => [view.turn, view])).values()];
}
