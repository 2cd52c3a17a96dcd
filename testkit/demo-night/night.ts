import { setTimeout as sleep } from 'node:timers/promises';
import type { Turn } from '../../client/turn';
import { httpError, type Move, run, say, useTokens } from '../moves';
import type { ModelRequest } from '../scripted-model';
import { TestHost } from '../test-host';
import { JOBS, LIMITED_JOB, LONG_JOB, MERGED_JOB, type NightJob, REVIEW } from './jobs';
import { makeRepository, SHOP, WEBSITE } from './repositories';

const LOOK_EVERY_MS = 200;
const HOUR_SECONDS = 3600;
/** The long job ends after this many benchmarks, which is an hour. */
const BENCHMARKS = 150;
const BENCHMARK_SECONDS = 24;
const WORD_MS = 40;

const OFF_SCRIPT =
  "This is the demo's **scripted model**, which knows only the jobs of its night, so it has changed nothing. " +
  'With your own Codex login, `turnkeep ui` shows real work here.';

async function* wordByWord(text: string): AsyncGenerator<string> {
  for (const word of text.split(/(?<= )/)) yield sleep(WORD_MS, word);
}

/** A throwaway host with a night's work in it. Only the model is scripted: the diffs, checks and holds are real. */
export class DemoNight {
  /** How many responses each job has had. */
  private readonly given = new Map<object, number>();
  private readonly now = Math.round(Date.now() / 1000);
  private readonly limit = { usedPercent: 100, resetsAt: this.now + 2 * HOUR_SECONDS };

  private constructor(readonly host: TestHost) {
    host.model.script = (request) => this.respond(request);
    host.model.quota = {
      allowed: true,
      primary: { usedPercent: 62, resetsAt: this.limit.resetsAt },
      secondary: { usedPercent: 31, resetsAt: this.now + 100 * HOUR_SECONDS },
      buckets: [{ id: 'codex_writer', name: 'Writer', allowed: false, primary: this.limit }],
    };
  }

  /** Starts no host yet. Whatever happens next, `host.close` clears everything away. */
  static async prepare(): Promise<DemoNight> {
    const agents = {
      default: { handoffs: ['reviewer'] },
      reviewer: { sandbox: 'read-only' },
      ops: { approvals: 'on-request' },
      writer: { model: 'gpt-5.5' },
    };
    return new DemoNight(await TestHost.prepare({ codex: { provider: 'stock' }, config: { agents } }));
  }

  /** Resolves once every job is where the night leaves it. */
  async play(
    signal?: AbortSignal,
    onRest: (turn: string, state: string) => void = () => undefined,
    jobs = JOBS,
  ): Promise<void> {
    const folders = {
      shop: makeRepository(this.host.workspace('shop'), SHOP),
      website: makeRepository(this.host.workspace('website'), WEBSITE),
    };
    await this.host.up();
    const { turnkeep } = this.host;
    const sent: [NightJob, Turn][] = [];
    for (const job of jobs) {
      signal?.throwIfAborted();
      const options = { id: '1', workspace: folders[job.repository], worktree: true, ...job.options };
      sent.push([job, await turnkeep.conversation(job.conversation).send(job.request, options)]);
    }
    await turnkeep
      .conversation(LONG_JOB.conversation)
      .send('Then write up what you found in docs/search.md', { id: '2' });
    const schedule = {
      cron: '0 3 * * MON-FRI',
      text: 'Triage the new issues',
      workspace: folders.shop,
      worktree: true,
    };
    await turnkeep.schedules.add('triage', schedule);
    for (const [{ restsAs }, turn] of sent) {
      await this.rest(turn, restsAs, signal);
      onRest(turn.name, restsAs);
    }
    await turnkeep.conversation(MERGED_JOB.conversation).merge();
  }

  /** Throws if the turn comes to rest some other way, as it does where Codex's sandbox cannot run. */
  private async rest(turn: Turn, wanted: string, signal?: AbortSignal): Promise<void> {
    for (;;) {
      const { state, reason, detail, endedAt, handoffs } = await turn.show();
      const standing = reason === null ? state : `${state}: ${reason}`;
      if (standing === wanted) {
        for (const { turn: recipient } of handoffs)
          if (recipient !== null) await this.rest(this.host.turnkeep.turn(recipient), 'completed', signal);
        return;
      }
      if (state === 'held' || endedAt !== null) throw new Error(`${turn.name} is ${standing}. ${detail ?? ''}`);
      await sleep(LOOK_EVERY_MS, undefined, { signal });
    }
  }

  private respond({ texts: [first = ''], lastText }: ModelRequest): Move | Move[] {
    const job = first.includes(REVIEW.purpose) ? REVIEW : JOBS.find(({ request }) => request === first);
    const offScript = say(OFF_SCRIPT, { deltas: wordByWord(OFF_SCRIPT) });
    if (!job) return offScript;
    const step = this.given.get(job) ?? 0;
    this.given.set(job, step + 1);
    const tokens = useTokens(9000 + 40 * first.length + 700 * step);
    const scripted = job.responses[step];
    if (scripted) return [...scripted, tokens];
    if (job === LIMITED_JOB) return this.limitReached();
    if (job !== LONG_JOB || lastText !== first || step > BENCHMARKS) return offScript;
    return [run(`sleep ${BENCHMARK_SECONDS}; sh scripts/bench.sh ${step * 25_000}`, { yieldMs: 30_000 }), tokens];
  }

  private limitReached(): Move {
    const { resetsAt } = this.limit;
    return httpError(
      429,
      { error: { type: 'usage_limit_reached', plan_type: 'pro', resets_at: resetsAt } },
      {
        'x-codex-active-limit': 'codex_writer',
        'x-codex-writer-limit-name': 'Writer',
        'x-codex-writer-primary-used-percent': '100',
        'x-codex-writer-primary-reset-at': String(resetsAt),
      },
    );
  }
}
