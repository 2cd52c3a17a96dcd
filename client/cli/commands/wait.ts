import { Refusal } from '../../../contract/refusal';
import { isFinal } from '../../../contract/states';
import { AnswerPrinter } from '../output/answer-printer';
import { sinceOf, timeoutMsOf } from '../duration';
import { exitCodeOf, needsPerson } from '../exit-codes';
import { follow } from '../follow';
import { connect, reading } from '../host-access';
import { tellNotes, tellOutcome } from '../output/outcome';
import { printJson, tell } from '../output/terminal';

interface Options {
  all?: boolean;
  since?: string;
  timeout?: string;
  json?: boolean;
}

export async function run(turn: string | undefined, options: Options): Promise<number> {
  const { all = false, since, timeout, json = false } = options;
  if (all === (turn !== undefined)) throw new Refusal('invalid', 'Name one turn to wait for, or give --all.');
  if (!all && since !== undefined) throw new Refusal('invalid', '--since goes with --all.');
  const timeoutMs = timeoutMsOf(timeout);
  if (turn === undefined) return (await import('../wait-for-all.js')).waitForAll(timeoutMs, json, sinceOf(since));
  // A conversation is waited for to its end.
  const view = await reading(async ({ turnkeep }) => turnkeep.turn((await turnkeep.resolve(turn)).turn).show());
  if (!isFinal(view.state)) {
    if (process.stderr.isTTY && !needsPerson(view)) tell(`Waiting for ${view.turn}. Ctrl-C leaves it running.`, 'dim');
    return follow((await connect()).connection, view, { json, attended: false, streams: false, timeoutMs });
  }
  if (json) printJson(view);
  else for (const reply of view.replies) new AnswerPrinter().reply(reply);
  tellNotes(view.notes);
  tellOutcome(view);
  return exitCodeOf(view);
}
