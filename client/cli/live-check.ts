import type { Check } from '../../contract/checkup';
import { homeAt } from '../../contract/home';
import { messageOf } from '../../contract/refusal';
import { isFinal } from '../../contract/states';
import type { TurnView } from '../../contract/turn';
import { streamTurn } from '../event-stream';
import type { HostConnection } from '../host-connection';
import { newId } from '../request';
import type { Turn } from '../turn';
import { Turnkeep } from '../turnkeep';
import { connect } from './host-access';

const TEXT = 'This is a test of the connection. Use no tools, and answer with the one word OK.';
const TIMEOUT_MS = 120_000;
/** With one of these broken, a turn would only say the same. */
const NEEDED = ['config', 'journal', 'temporal', 'codex', 'login', 'sandbox', 'agent default'];

/** One real read-only turn of the default agent, in a conversation of its own. It is never left open. */
export async function liveCheck(earlier: Check[]): Promise<Check> {
  const failure = (detail: string, fix: string): Check => ({ name: 'live', state: 'failure', detail, fix });
  const broken = earlier.find(({ name, state }) => state === 'failure' && NEEDED.includes(name));
  if (broken) return failure('No turn was tried.', `Mend ${broken.name} first.`);
  try {
    const { connection } = await connect();
    const began = performance.now();
    const turn = await new Turnkeep(connection).conversation(`doctor-${newId()}`).send(TEXT, { readOnly: true });
    const { state, reason, detail, next } = await firstOutcome(connection, turn);
    const seconds = ((performance.now() - began) / 1000).toFixed(1);
    if (state === 'completed')
      return { name: 'live', state: 'ok', detail: `${turn.name} answered in ${seconds} s`, fix: null };
    if (!isFinal(state)) await turn.stop({ timeoutMs: TIMEOUT_MS });
    const how = `After ${seconds} s, ${turn.name} was ${state}${reason === null ? '' : `: ${reason}`}.`;
    const fix =
      (state === 'held' || state === 'failed') && next !== null ? next : 'Run turnkeep doctor --live again later.';
    return failure(`${how} ${detail ?? ''}`.trim(), fix);
  } catch (error) {
    return failure(messageOf(error), `See ${homeAt().logs}.`);
  }
}

/** The turn once it has ended, or met a wait or hold, or had its time. */
async function firstOutcome(connection: HostConnection, turn: Turn): Promise<TurnView> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  try {
    for await (const event of streamTurn(connection, turn.name, { live: false, signal })) {
      if (event.type === 'view') return event.view;
      if (event.type === 'state' && event.state === 'waiting') break;
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  }
  return turn.show();
}
