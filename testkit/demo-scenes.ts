import { setTimeout as sleep } from 'node:timers/promises';
import { inert, paint, print, type Style } from '../client/cli/output/terminal';
import { STYLE_OF, answerText, clock, counted, stateOf } from '../client/cli/output/wording';
import type { Turn } from '../client/turn';
import type { TurnView } from '../contract/turn';
import { CHECK, COMMAND, DemoJob, FIX, REQUEST } from './demo-job';
import type { TestHost } from './test-host';

const LOOK_EVERY_MS = 50;
/** Time for a person to read one scene before the next. */
const READING_MS = process.stdout.isTTY ? 1200 : 0;

/** Runs the demo's turn and tells what happens to it. Resolves with whether the evidence shows every promise kept. */
export function play(host: TestHost, signal: AbortSignal): Promise<boolean> {
  return new Scenes(host, new DemoJob(host.model, host.workspace('shop')), signal).play();
}

class Scenes {
  constructor(
    private readonly host: TestHost,
    private readonly job: DemoJob,
    private readonly signal: AbortSignal,
  ) {}

  async play(): Promise<boolean> {
    const turn = await this.send();
    await this.crash(turn);
    await this.runOutOfQuota(turn);
    await this.catchTheClaim(turn);
    return this.showEvidence(turn);
  }

  private async send(): Promise<Turn> {
    this.heading('1. Send a request whose work must not happen twice');
    await this.host.up();
    const turn = await this.host.turnkeep
      .conversation('demo')
      .send(REQUEST, { id: '1', workspace: this.job.workspace, until: CHECK });
    this.line('you', `${REQUEST}  --until "${CHECK}"`);
    await this.until(turn, () => this.job.payments > 0);
    this.line('Codex', `$ ${COMMAND}`, 'cyan');
    await this.pause();
    return turn;
  }

  private async crash(turn: Turn): Promise<void> {
    this.heading('2. Kill the host in the middle of that command');
    const before = await this.host.turnkeep.status();
    await this.host.kill('host');
    this.line('demo', `kill -9 ${String(before.host.pid)}`, 'red');
    await this.pause();
    await this.host.up();
    const { host } = await this.host.turnkeep.status();
    this.line('host', `A new one is up (pid ${String(host.pid)}), and takes over the turn.`);
    this.standing(await turn.show());
    this.job.release();
    await this.until(turn, () => this.job.output !== null);
    this.line('Codex', `The command ends. It printed "${this.job.output ?? ''}"`, 'cyan');
  }

  private async runOutOfQuota(turn: Turn): Promise<void> {
    const waiting = await this.until(turn, ({ state, expectedResetAt }) => state === 'waiting' && !!expectedResetAt);
    this.job.liftWhenDue();
    await this.pause();
    this.heading('3. Run out of quota before the answer is written');
    this.line('model', '429: usage limit reached', 'red');
    this.standing(waiting, `, on a Temporal timer until ${clock(waiting.expectedResetAt ?? '')}`);
    await this.until(turn, ({ runs }) => runs.length > 1);
    this.line('host', 'The quota is back, so Codex goes on where it stopped.');
    await this.pause();
  }

  private async catchTheClaim(turn: Turn): Promise<void> {
    this.heading('4. Do not take its word for it');
    const ended = await this.until(turn, ({ state }) => state === 'completed');
    for await (const { kind, text, output, exitCode, outcome } of turn.log()) {
      if (kind === 'answer' && outcome === 'draft' && text !== ended.answer) this.line('Codex', text);
      if (kind === 'check') this.line('check', `$ ${text}  ${output?.trim() ?? ''}`, exitCode === 0 ? 'green' : 'red');
      if (kind === 'run_started' && text === 'fix')
        this.line('host', 'That answer is kept back, and Codex gets the failure.');
      if (kind === 'command' && text === FIX) this.line('Codex', `$ ${text}`, 'cyan');
    }
    this.line('Codex', answerText(ended.answer), 'bold');
    this.standing(ended);
    await this.pause();
  }

  private async showEvidence(turn: Turn): Promise<boolean> {
    const { payments, callsDuringLimit } = this.job;
    const { requests } = this.host.model;
    const { replies, check } = await turn.show();
    const asked = requests.filter(({ lastText, step }) => lastText === REQUEST && step === 0).length;
    const checks: [boolean, string, string][] = [
      [payments === 1, 'The command ran once', `its ledger has ${counted(payments, 'payment')}`],
      [asked === 1, 'The model got the request once', `it was new in ${asked} of ${counted(requests.length, 'call')}`],
      [callsDuringLimit === 0, 'The wait spent nothing', `${counted(callsDuringLimit, 'model call')} while it lasted`],
      [
        check?.state === 'passed' && check.rounds === 1,
        'The false claim was caught',
        `the check ${check?.state ?? ''} after ${counted(check?.rounds ?? 0, 'round')}`,
      ],
      [replies.length === 1, 'The answer came once', `the journal has ${counted(replies.length, 'answer')}`],
    ];
    this.heading('The evidence');
    for (const [holds, claim, proof] of checks) {
      this.print(`   ${holds ? paint('✓', 'green') : paint('✗', 'red')} ${claim.padEnd(32)}${paint(proof, 'dim')}`);
    }
    return checks.every(([holds]) => holds);
  }

  /** Throws if the turn comes to rest some other way, as it does where Codex's sandbox cannot run. */
  private async until(turn: Turn, isReached: (view: TurnView) => boolean): Promise<TurnView> {
    for (;;) {
      const view = await turn.show();
      if (isReached(view)) return view;
      if (this.job.payments === 0 && this.job.output !== null)
        throw new Error(`Codex could not run the command: ${this.job.output}`);
      if (view.state === 'held' || view.endedAt !== null)
        throw new Error(`The turn is ${stateOf(view)}. ${view.detail ?? ''}`);
      await sleep(LOOK_EVERY_MS, undefined, { signal: this.signal });
    }
  }

  private pause(): Promise<void> {
    return sleep(READING_MS, undefined, { signal: this.signal });
  }

  private heading(text: string): void {
    this.print('', paint(text, 'bold'));
  }

  private standing(view: TurnView, more = ''): void {
    this.print(`   ${paint('turn'.padEnd(7), 'dim')}${paint(stateOf(view), STYLE_OF[view.state])}${more}`);
  }

  private line(who: string, text: string, style?: Style): void {
    this.print(`   ${paint(who.padEnd(7), 'dim')}${paint(inert(text), style)}`);
  }

  /** After Ctrl-C, the next line ends the scenes, so that none starts a host behind the clean-up. */
  private print(...lines: string[]): void {
    this.signal.throwIfAborted();
    print(...lines);
  }
}
