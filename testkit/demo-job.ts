import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { parseOrNull } from '../activities/os/parse-or-null';
import { callTool, type Move, run, runScript, say, usageLimit } from './moves';
import type { ModelRequest, ScriptedModel } from './scripted-model';

export const REQUEST = 'Pay the open invoices, and make the tests pass.';
export const CHECK = 'sh test.sh';
export const FIX = 'echo 1,240.00 > total';
export const COMMAND = 'sh pay-invoices.sh';

/** It stays in the middle of its work until it is released, so the kill lands inside it on a machine of any speed. */
const PAY_INVOICES = `echo paid >> ledger
until [ -e released ]; do sleep 0.1; done
echo 'Paid 3 invoices: 1,240.00 EUR'
`;
const TEST = `[ -s total ] || { echo 'FAIL: the books have no total'; exit 1; }
echo 'ok: the books have the total'
`;
/** The longest that Codex waits for a command. */
const YIELD_MS = 30_000;
const LIMIT_SECONDS = 4;

/** What a script prints for a command. It has a session while it still runs. */
const CommandResult = z.object({ output: z.string(), session_id: z.number().nullish() });

/** The demo's work: a command that must not run twice, and a model that runs out of quota and then claims too much. */
export class DemoJob {
  /** What the command printed, as Codex passed it to the model. */
  output: string | null = null;
  /** The calls that the model got after it had reported the limit, and before that lifted. */
  callsDuringLimit = 0;
  private limit: 'to come' | 'in force' | 'lifted' = 'to come';
  private resetsAt = 0;

  constructor(
    private readonly model: ScriptedModel,
    readonly workspace: string,
  ) {
    writeFileSync(join(workspace, 'pay-invoices.sh'), PAY_INVOICES);
    writeFileSync(join(workspace, 'test.sh'), TEST);
    model.script = (request) => this.respond(request);
  }

  /** How often the command has started, by its own record. */
  get payments(): number {
    const ledger = join(this.workspace, 'ledger');
    return existsSync(ledger) ? readFileSync(ledger, 'utf8').split('\n').length - 1 : 0;
  }

  release(): void {
    writeFileSync(join(this.workspace, 'released'), '');
  }

  /** Lifts the limit at the time that it named, or now if that has passed. */
  liftWhenDue(): void {
    setTimeout(
      () => {
        this.limit = 'lifted';
        this.model.quota = { allowed: true };
      },
      Math.max(0, this.resetsAt * 1000 - Date.now()),
    );
  }

  private respond({ lastText, step, toolOutputs }: ModelRequest): Move {
    // Like any model, this one would pay again if it were asked again.
    if (lastText === REQUEST && step === 0) return run(COMMAND, { yieldMs: YIELD_MS });
    if (lastText.includes(CHECK))
      return step === 0 ? run(FIX) : say('The invoices are paid, and the books have the total.');
    // On a slow machine the restart outlasts Codex's patience, and the model has to ask for the rest.
    const printed = toolOutputs.at(-1) ?? '';
    const cell = /^Script running with cell ID (\S+)/.exec(printed)?.[1];
    if (cell) return callTool('wait', { cell_id: cell, yield_time_ms: YIELD_MS });
    const result = parseOrNull(CommandResult, lastLineOf(printed));
    if (result?.session_id) {
      const poll = { session_id: result.session_id, yield_time_ms: YIELD_MS };
      return runScript(`text(await tools.write_stdin(${JSON.stringify(poll)}))`);
    }
    this.output = lastLineOf(result?.output ?? printed);
    if (this.limit === 'lifted') return say('The invoices are paid, and all tests pass.');
    if (this.limit === 'in force') this.callsDuringLimit++;
    else {
      this.limit = 'in force';
      this.resetsAt = Math.round(Date.now() / 1000) + LIMIT_SECONDS;
      this.model.quota = { allowed: false, primary: { usedPercent: 100, resetsAt: this.resetsAt } };
    }
    return usageLimit({ resetsAt: this.resetsAt });
  }
}

function lastLineOf(text: string): string {
  return text.trimEnd().split('\n').at(-1) ?? '';
}
