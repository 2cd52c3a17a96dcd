import {
  ActivityFailure,
  ApplicationFailure,
  CancellationScope,
  condition,
  continueAsNew,
  defineQuery,
  patched,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { ActivityResult, Probes } from '../contract/facts';
import { limitReached } from '../contract/policy';
import type { Pause, Step } from '../contract/steps';
import { STATUS_QUERY } from '../contract/temporal';
import type { CarriedView, Status } from '../contract/turn';
import { type Action, actOnJournal, actOutside, journal, type Result } from './act';
import { afterFailedStep, nextLookAt, type StepFailure } from './decisions/back-off';
import { decide } from './decisions/decide';
import { keepsProbes, overtakes } from './decisions/probes';
import { sawWhatUsedToHold } from './decisions/remainder';
import { noticeOf } from './decisions/notices';
import { isNewer, readingAt, takeOnWake } from './decisions/wake';
import { statusOfPause } from './decisions/wording/pauses';
import { Mailbox } from './mailbox';
import { tell } from './story';

/** All that a turn knows is in the journal, so a fresh history costs nothing and keeps replays short. */
const MAX_HISTORY_EVENTS = 250;
/** The results of local activities go to Temporal in one message of at most 4 MB, and a character may take three bytes. */
const MAX_UNSENT_CHARACTERS = 800_000;

/**
 * One request and everything done for it: admit it, then observe, decide and act until nothing is left. With `known`,
 * the journal has the request already, and `input` is only for people to read.
 */
export async function turn(input: unknown, known?: { signals: number }): Promise<CarriedView> {
  const mailbox = new Mailbox(known?.signals ?? 0);
  // Cancelling reaches the mailbox as a stop, whose clean-up must run to its end.
  return CancellationScope.nonCancellable(async () => {
    const { workflowId } = workflowInfo();
    const start = known ? ({ workflowId, known: true } as const) : { workflowId, input };
    const loop = new Loop(mailbox, await journal('Take the request').admit(start));
    setHandler(defineQuery<CarriedView>(STATUS_QUERY), () => loop.observed.view);
    for (;;) {
      // Nothing may come between this and closing, or a signal could be lost.
      while (mailbox.hasNews) await loop.readMail();
      const step = loop.decide();
      if (step.do === 'close') return loop.observed.view;
      if (workflowInfo().historyLength > MAX_HISTORY_EVENTS || workflowInfo().continueAsNewSuggested) {
        return continueAsNew<typeof turn>(input, { signals: mailbox.received });
      }
      await (isPause(step) ? loop.pause(step) : loop.act(step));
    }
  });
}

function isPause(step: Step): step is Pause {
  return step.do === 'queue' || step.do === 'wait' || step.do === 'hold';
}

class Loop {
  private seen: Partial<Probes> = {};
  private failures = 0;
  private unsent = 0;

  constructor(
    private readonly mailbox: Mailbox,
    public observed: ActivityResult,
  ) {
    tell(observed);
  }

  readonly decide = (facts = this.observed.facts): Step => {
    const now = { ...facts, seen: this.seen };
    // Asked each time, since a turn that replays the old rule is to get the new one at its next check.
    return decide({
      ...now,
      job: now.job && patched('checks-and-set-up') ? now.job : undefined,
      budget: now.budget && limitReached(now.budget) && patched('limits') ? now.budget : undefined,
      ordinaryWorkHolds: sawWhatUsedToHold(now) && !patched('ordinary-work-settles'),
      blamesProvider: now.obstacle?.reason === 'codex_down' && !!now.seen.obstacle && !patched('host-faults-are-named'),
    });
  };

  async readMail(onWake: Action | null = null): Promise<void> {
    await this.flush();
    const { facts } = this.observed;
    const mail = this.mailbox.take();
    if (mail) this.learn(await journal(`Record the signal ${mail.signal}`, facts).post(facts.turn, mail));
    else if (onWake) this.learn(await actOnJournal(onWake, facts));
    else this.learn(await journal('See what has changed', facts).observe(facts.turn));
  }

  async act(step: Action): Promise<void> {
    await this.flush();
    const { facts } = this.observed;
    const scope = new CancellationScope();
    if (!keepsProbes(step)) this.seen = {};
    let over = false as boolean;
    const acting = scope.run(async () => await (actOutside(step, facts) ?? actOnJournal(step, facts)));
    void acting.catch(() => undefined).then(() => (over = true));

    // A run may take hours, and signals are served meanwhile.
    let readMail = false;
    for (;;) {
      await condition(() => over || this.mailbox.hasNews);
      if (over) break;
      await this.readMail();
      readMail = true;
      if (overtakes(step, facts, this.observed.facts)) {
        scope.cancel();
        return;
      }
    }

    try {
      const result = await acting;
      const mayLackNews = readMail && !isNewer(result.facts, this.observed.facts);
      this.learn(result);
      if (!keepsProbes(step)) this.failures = 0;
      if (mayLackNews) await this.readMail();
    } catch (error) {
      if (!(error instanceof ActivityFailure)) throw error;
      // A timeout only means that the host or Temporal was away.
      await this.afterFailure(error.cause instanceof ApplicationFailure ? error.cause : null);
    }
  }

  private async afterFailure(failure: StepFailure | null): Promise<void> {
    await this.readMail();
    const { now, timings } = this.observed.facts;
    const { ms, pause } = afterFailedStep(failure === null ? 0 : ++this.failures, failure, timings);
    if (pause) await this.stand(pause, now + ms);
    await this.sleep(ms, 'A step failed: check again');
    await this.readMail();
  }

  async pause(pause: Pause): Promise<void> {
    const { facts } = this.observed;
    const lookAt = nextLookAt(pause, facts);
    const status = await this.stand(pause, lookAt);

    // What it waits for may have come before the wait was on record, and then nobody would wake it.
    const again = this.decide();
    const { now, state, reason } = this.observed.facts;
    if (!isPause(again) || again.reason !== pause.reason || again.follows !== pause.follows) return;
    if (again.do !== pause.do) return;
    const recorded =
      this.observed.facts.version === facts.version || (state === status.state && reason === pause.reason);
    if (!recorded) return;
    const wakeAt = Math.min(lookAt, again.until ?? lookAt);
    await this.sleep(wakeAt - now, `${status.state}: ${pause.reason}`);

    const reading = this.mailbox.hasNews ? null : readingAt(wakeAt, this.observed.facts, this.decide);
    await (reading ? this.act(reading) : this.readMail(takeOnWake(this.observed.facts, this.decide)));
  }

  private async stand(pause: Pause, lookAt: number): Promise<Status> {
    const { facts } = this.observed;
    const status = statusOfPause(pause, facts, lookAt);
    const basis = { turn: facts.turn, version: facts.version };
    const summary = `Mark as ${status.state}: ${pause.reason}`;
    this.learn(await journal(summary, facts).stand(basis, status, noticeOf(pause, facts)));
    return status;
  }

  private async sleep(ms: number, summary: string): Promise<void> {
    await condition(() => this.mailbox.hasNews, Math.max(1, ms), { summary });
    this.seen = {};
  }

  private async flush(): Promise<void> {
    if (this.unsent < MAX_UNSENT_CHARACTERS) return;
    this.unsent = 0;
    await condition(() => false, 1, { summary: 'Save the steps so far' });
  }

  private learn({ seen, ...observed }: Result): void {
    // Any time may have passed while the host was down.
    if (observed.facts.hostEpoch !== this.observed.facts.hostEpoch) this.seen = {};
    this.unsent += JSON.stringify(observed).length;
    this.observed = observed;
    this.seen = { ...this.seen, ...seen };
    tell(observed);
  }
}
