/** Turnkeep's promises, checked against what really happened in the simulated world. */
import { readSharedWaits } from '../../activities/journal/queue/shared-waits';
import { handoffsOf } from '../../activities/journal/runs/handoffs';
import { repliesOf } from '../../activities/journal/replies/outbox';
import { dueInLine } from '../../activities/journal/queue/queue';
import { getTurn, openTurns, originOf, type StoredTurn } from '../../activities/journal/store/turns';
import type { Facts, ActivityResult, Probes, SourceVerdict } from '../../contract/facts';
import { PLAIN_NAMES } from '../../contract/temporal';
import { requestOf } from '../../activities/journal/requests/stored-request';
import type { Native, Start, Thread } from './codex';
import { JobPromises } from './job-promises';
import { checkOf } from '../../activities/journal/jobs/job';
import type { World } from './world';
import { waitersAt } from '../../activities/journal/queue/waiters';
import type { StoredRecord } from '../../activities/journal/store/records';

/** What is known of one turn without asking the decisions. */
class Truth {
  stopped = false;
  /** The waits and holds that a person has resumed, and that no run has used up. */
  resumed = new Set<string>();
  /** A call was cut short, and nobody has said to go on. */
  doubt: 'open' | 'inspected' | null = null;
  requests = 0;
  /** How often its thread has lost the request. */
  requestsLost = 0;
  /** What the source said when it was last asked. A run uses it up. */
  verdict: SourceVerdict | null = null;
  imagesFit = false;
  /** A run was paused for its question, and nobody has answered. */
  awaitsAnswer = false;
  /** What its workflow last saw. */
  facts: Facts | null = null;
  /** Its place in the conversation. */
  order: number;
  stepsSinceNews = 0;
  movesSinceNews = 0;
}

const WAITED_OUT = ['usage_limit', 'login', 'provider', 'own_failure'];
const isWork = ({ kind }: Start) => kind !== 'inspect' && kind !== 'repair';

export class Promises {
  private readonly truths = new Map<string, Truth>();
  private readonly records: StoredRecord[] = [];
  private readonly lastToRun = new Map<string, number>();

  /** The accounts on which a usage limit is on record. */
  private readonly limitedAccounts = new Set<string>();

  readonly jobs: JobPromises;

  constructor(private readonly world: World) {
    this.jobs = new JobPromises(world, (...promise) => this.keep(...promise));
  }

  of(turn: string) {
    if (!this.truths.has(turn)) this.truths.set(turn, new Truth());
    return this.truths.get(turn);
  }

  /** Something happened that a turn may answer with a few steps. */
  onNews() {
    for (const truth of this.truths.values()) truth.stepsSinceNews = truth.movesSinceNews = 0;
  }

  onStep(turn: string, activity: string, args) {
    const detail =
      typeof args[1] === 'string' && activity !== PLAIN_NAMES.take ? args[1] : (args[1]?.reason ?? args[1]?.says);
    this.world.note(`${turn}: ${activity} ${detail ?? ''}`);
    this.keep('no busy loop', ++this.of(turn).stepsSinceNews < 100, turn);
    if (activity === PLAIN_NAMES.stand && args[1].reason === 'quota')
      this.keep('another account with quota ends the wait', !this.triesOnAnotherAccount(this.of(turn).facts), turn);
  }

  onObserved(observed: ActivityResult & { seen?: Partial<Probes> }) {
    const { facts, seen } = observed;
    const { reached } = this.world;
    this.of(facts.turn).facts = facts;
    for (const [check, holds] of Object.entries(seen?.original ?? {})) if (!holds) reached.add(`not ${check}`);
    const { account, recorded } = facts.gates.quota ?? {};
    if (account && recorded?.allowed && recorded.account !== account) reached.add('new account before any reading');
    return observed;
  }

  onRecord(record: StoredRecord) {
    const { turn, type, seq, at } = record;
    const { codex, provider, plot, reached } = this.world;
    const data = JSON.parse(record.data);
    const truth = this.of(turn);
    this.records.push(record);
    reached.add(type);
    this.jobs.onRecord(turn, type, data);
    if (type === 'admitted') truth.order = seq;
    if (type === 'images_rejoined') truth.order = this.orderOnRejoining(turn, seq);
    if (type === 'stop') truth.stopped = true;
    if (type === 'resume') this.onResume(truth, data.reason);
    if (type === 'run_ended') {
      reached.add(`outcome ${data.outcome}`);
      if (data.providerWasUp) reached.add('failure while the provider is up');
      if (data.outcome === 'question') truth.awaitsAnswer = true;
      const { limit, login, account } = [...codex.natives.values()].findLast((native) => native.turn === turn) ?? {};
      // A failure with one key says nothing about the next.
      const staleKey = plot.apiKey && login !== provider.login;
      if (data.outcome === 'usage_limit' && !staleKey) limit.knownAt ??= at;
      if (data.outcome === 'usage_limit') this.limitedAccounts.add(account);
      if (data.outcome !== 'not_found' || data.trace !== false) truth.resumed.clear();
      if (data.run.startsWith('inspect') && truth.doubt) truth.doubt = 'inspected';
      this.onNews();
    }
    if (type === 'handoff_sent') {
      this.keep('a handoff needs a request that is still wanted', !truth.stopped && this.wasWanted(turn), turn);
      this.keep('a handoff needs the config', data.to !== 'stranger', turn);
      this.onNews();
    }
    if (type !== 'state') return;
    reached.add(data.state).add(`${data.state}: ${data.reason}`);
    this.keep('no busy loop between waits', ++truth.movesSinceNews < 10, turn);
    if (data.state === 'waiting' || data.state === 'held') {
      this.keep('a wait or hold says why', !!(data.reason && data.detail && data.next), turn);
    } else if (data.state !== 'running' && data.state !== 'queued') {
      this.keep('nothing runs after the end', !codex.running.some((native) => native.turn === turn), turn);
      this.onNews();
    }
  }

  /** A `turn/start` has reached Codex. */
  onStart(start: Start) {
    const { turn, kind, says, thread, workspace, writes } = start;
    const hasRequest = this.hasRequest(start);
    const { codex, settings, reached, host } = this.world;
    const { conversation, agent, imageCount } = getTurn(host.journal, turn);
    const truth = this.of(turn);
    const keep = (promise: string, kept: boolean) => this.keep(promise, kept, start.id);
    reached.add(`run ${kind}`).add(`says ${says}`);

    this.jobs.onStart(start);
    keep('no run starts on a full disk', this.world.clock.now >= codex.diskFullUntil);
    keep('nothing runs after a stop', !truth.stopped);
    keep('the source is asked before each run', this.wasWanted(turn));
    truth.verdict = null;
    keep('permits are never exceeded', codex.running.length < settings.maxRunningTurns);
    keep('one run on a thread', !codex.running.some((other) => other.thread === thread));
    keep(
      'one writer in a workspace',
      !writes || !codex.running.some((run) => run.writes && run.workspace === workspace),
    );
    keep('no model call during a quota wait', !this.probesLimit(truth));

    const earlier = [...codex.natives.values()].filter((native) => native.turn === turn && native.kind === kind);
    if (kind === 'remainder') keep('one remainder', !earlier.some((native) => native.tookInput));
    if (kind === 'repair') {
      const isAltered = [...codex.natives.values()].some((native) => native.turn === turn && native.altered);
      keep('a repair needs the answer unchanged in its thread', !isAltered);
      return keep('one repair', !earlier.some(({ tookInput, outcome }) => tookInput && !WAITED_OUT.includes(outcome)));
    }
    keep('a conversation runs in order', truth.order >= (this.lastToRun.get(conversation) ?? 0));
    this.lastToRun.set(conversation, truth.order);
    if (hasRequest) keep('images go only to a model that takes them', imageCount === 0 || truth.imagesFit);
    keep('a question waits for its answer', !truth.awaitsAnswer);
    if (!isWork(start)) return;

    if (truth.doubt === 'inspected' && settings.agents.get(agent).onUnknownEffect === 'continue') truth.doubt = null;
    keep('no work after an open call without a resume or the opt-in', truth.doubt === null);
    keep('a note follows its request', hasRequest || this.isIn(thread, turn));
  }

  /** The thread takes a run's message. */
  onMessage(native: Native) {
    const { id, turn, says, thread } = native;
    const truth = this.of(turn);
    if (this.hasRequest(native)) {
      if (says !== 'request' && says !== 'request_again') this.world.reached.add('lost request given again');
      this.keep('no request reaches a thread twice', !this.isIn(thread, turn), id);
      this.keep('only a thread that lost a request gets it again', truth.requests++ <= truth.requestsLost, id);
    } else if ((says === 'cut_short' || says === 'inspect') && !truth.facts.threadInDoubt) {
      const last = thread.messages.at(-1);
      const inspectsAnew = says === 'inspect' && truth.facts.runs.findLast(({ ending }) => ending)?.kind !== 'inspect';
      const afterInspect = says === 'cut_short' && truth.facts.runs.some(({ kind }) => kind === 'inspect');
      this.keep('notes do not pile up', last?.turn !== turn || last.says !== says || inspectsAnew || afterInspect, id);
    }
  }

  onLineLost({ turn, writes, id }: Native, { says, texts }: Thread['messages'][number]) {
    const truth = this.of(turn);
    if (texts?.includes(this.textOf(turn))) truth.requestsLost++;
    const natives = [...this.world.codex.natives.values()].filter((native) => native.turn === turn);
    const since = natives.slice(natives.findIndex((native) => native.id === id));
    // An inspection since has shown a person what the call did, and an answer means that the work is over.
    if (says === 'call' && writes && !since.some(({ kind, answer }) => kind === 'inspect' || answer))
      truth.doubt = 'open';
  }

  /** At the back, but ahead of any later turn that still waits for another, which may be this one. */
  private orderOnRejoining(turn: string, last: number) {
    const { journal } = this.world.host;
    const { conversation, seq } = getTurn(journal, turn);
    const waiting = openTurns(journal).filter(
      (other) => other.conversation === conversation && other.seq > seq && other.awaits,
    );
    return Math.min(last, ...waiting.map(({ name }) => this.of(name).order - 0.5));
  }

  private textOf(turn: string) {
    const { journal } = this.world.host;
    return journal.blobs.text(requestOf(journal, turn).text);
  }

  private hasRequest({ turn, parts }: Start) {
    return parts.some((part) => 'text' in part && part.text === this.textOf(turn));
  }

  private isIn({ messages }: Thread, turn: string) {
    return messages.some((message) => message.turn === turn && message.texts?.includes(this.textOf(turn)));
  }

  onEnd({ turn, callOpen, writes, outcome }: Native) {
    if (callOpen && writes) this.of(turn).doubt = 'open';
    if (outcome === 'crashed') this.world.reached.add(callOpen ? 'crash with a call open' : 'crash with calls ended');
  }

  onDelivery(turn: string) {
    const { stopped, verdict } = this.of(turn);
    this.keep('a reply needs a request that is still there', !stopped && ['current', 'edited'].includes(verdict), turn);
  }

  /** Nothing is about to happen for a while, so whoever could go on must have been woken. */
  onQuiet() {
    const { journal, settings } = this.world.host;
    const gates = readSharedWaits(journal, settings(), { agent: 'default' });
    const free = (['login', 'quota'] as const).flatMap((kind) =>
      gates[kind] ? [] : waitersAt(journal, settings(), kind),
    );
    const asleep = [...dueInLine(journal, settings()), ...free];
    this.keep('a turn is woken when it can go on', asleep.length === 0, asleep.join());
  }

  atTheEnd() {
    const { host, codex, chat } = this.world;
    const { journal } = host;
    const kept = journal.all<StoredRecord>('SELECT * FROM records ORDER BY seq');
    this.keep('records are never rewritten', JSON.stringify(kept) === JSON.stringify(this.records), '');

    const turns = journal.all<StoredTurn>('SELECT * FROM turns');
    const briefs = turns.filter(({ parent }) => parent !== null).map(({ title }) => /brief \d+/.exec(title)[0]);
    this.keep('each handoff goes out once', new Set(briefs).size === briefs.length, briefs.join());
    for (const turn of turns) {
      const { name, state, reason } = turn;
      this.keep('every request ends', turn.endedAt !== null && host.executions.get(name)?.closed, `${name} ${reason}`);
      const answers = [...codex.natives.values()].filter((native) => native.turn === name && native.answer?.prose);
      this.jobs.atTheEnd(turn);
      const isChecked = checkOf(turn) !== null;
      const sent = !isChecked ? answers : journal.record(name, 'published') ? answers.slice(-1) : [];
      const said = sent.map(({ answer }) => answer.prose).join();
      const recorded = repliesOf(journal, name).map(({ text }) => text);
      this.keep('each answer is on record once', recorded.join() === said, name);
      if (state !== 'completed') continue;
      this.keep('a completed turn has an answer', answers.length > 0, name);
      const arrived = [...chat.replies].filter(([key]) => key.startsWith(`${name} `)).map(([, text]) => text);
      this.keep('each reply arrives once', originOf(turn).type === 'local' || arrived.join() === said, name);
      const ended = handoffsOf(journal, name).filter((handoff) => handoff.recipient ?? handoff.reason);
      const isReplaced = ({ to }, at: number) =>
        isChecked && answers.slice(at + 1).some(({ answer }) => answer.briefs.some((later) => later.to === to));
      const asked = answers.flatMap(({ answer }, at) => answer.briefs.filter((brief) => !isReplaced(brief, at)));
      this.keep('each handoff is sent, or blocked with a reason', ended.length === asked.length, name);
    }
  }

  private onResume(truth: Truth, reason: string) {
    truth.resumed.add(reason);
    if (reason === 'question') truth.awaitsAnswer = false;
    if (reason === 'thread_lost') truth.requestsLost++;
    if (reason === 'unknown_effect' || reason === 'thread_lost') truth.doubt = null;
  }

  private wasWanted(turn: string) {
    return originOf(getTurn(this.world.host.journal, turn)).type === 'local' || this.of(turn).verdict === 'current';
  }

  /** The turn is the one to try next, and the last reading allows an account that has met no limit. */
  private triesOnAnotherAccount({ turn, gates: { quota } }: Facts) {
    if (quota?.latest?.result !== 'read' || quota.scout !== null || (quota.first ?? turn) !== turn) return false;
    return quota.latest.allowed === true && !this.limitedAccounts.has(quota.latest.account);
  }

  /** A run that was decided before the limit was known could not have waited. */
  private probesLimit({ facts, resumed }: Truth) {
    const { provider, plot } = this.world;
    const { limit } = provider;
    if (limit?.knownAt == null || facts.now <= limit.knownAt) return false;
    if (resumed.has('quota') || resumed.has('usage_limit')) return false;
    // With no reading and no reset time, a turn that finds nobody waiting has to find out for itself.
    return !(plot.apiKey && facts.gates.quota?.resetAt === null && !facts.gates.quota.attended);
  }

  private keep(promise: string, kept: boolean, where: string) {
    if (!kept) this.world.fail(new Error(`Broken: ${promise} (${where}).`));
  }
}
