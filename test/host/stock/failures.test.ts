/** Codex retries for a quarter of a minute before it gives a run up, so the tests that sit through that run side by side. */
import { cutStream, httpError, logIn, run, say, streamEvent, useTokens } from '../../../testkit';
import { QUICK, reaches, Rig, runsOf } from '../../support/rig';
import { latch, until } from '../../support/until';

const PAGE = '<!DOCTYPE html><html><head><title>Just a moment...</title></head><body>{"cf": 1}</body></html>';
const failed = (code, message) => streamEvent('response.failed', { response: { error: { code, message } } });
const incomplete = (reason) => streamEvent('response.incomplete', { response: { incomplete_details: { reason } } });

async function withRig(test: (rig: Rig) => Promise<void>, ...options: Parameters<typeof Rig.start>) {
  const rig = await Rig.start(...options);
  try {
    await test(rig);
  } finally {
    await rig.close();
  }
}

/** Fails every request until Codex has given the run up. */
function untilGivenUp(rig: Rig, conversation: () => string, failure) {
  const sql = "SELECT 1 FROM runs WHERE turn GLOB ? AND ending ->> 'outcome' != 'completed'";
  return () => (rig.journal((db) => db.prepare(sql).get(`${conversation()}/*`)) ? say('Done') : failure);
}

async function saidOf(turn) {
  return (await turn.journal()).flatMap(({ data }) => [data.detail ?? [], data.error ?? []].flat()).join('\n');
}

test.concurrent('a turn that is sent while the machine is offline is answered once it is back', () =>
  withRig(
    async (rig) => {
      const story = rig.story(say('Done'));
      const turn = await story.send();
      expect((await reaches(turn, 'waiting', 'provider')).detail).toContain('cannot be reached');
      rig.model.setOffline(false);
      expect((await turn.result()).answer).toBe('Done');
      expect(story.requests.at(-1)!.texts.filter((text) => text === 'Do the work')).toHaveLength(1);
    },
    { config: { timings: { retry: '1s', recheck: '1s' } } },
    (rig) => rig.model.setOffline(true),
  ),
);

test.concurrent("a lasting 401 is held, since Codex's own renewals are no new login", () =>
  withRig(async (rig) => {
    rig.model.renewsTokens = true;
    let token = '';
    const respond = ({ authorization }) => (authorization === `Bearer ${token}` ? say('Done') : httpError(401));
    // The second is under way when the first gives up. It then fails on, and keeps rewriting the login.
    const [firstIsHeld, hasRenewed, isLookedAt] = [latch(), latch(), latch()];
    let renewalsOfFirst = 0;
    const late = async (request) => {
      await firstIsHeld.opened;
      if (rig.model.tokenRenewals === renewalsOfFirst) return respond(request);
      hasRenewed.open();
      return isLookedAt.opened.then(() => respond(request));
    };
    const stories = [rig.story(respond), rig.story(late)];
    const second = await stories[1].send();
    await stories[1].request(1);
    const turns = [await stories[0].send(), second];
    await reaches(turns[0], 'held', 'login');
    renewalsOfFirst = rig.model.tokenRenewals;
    firstIsHeld.open();
    await hasRenewed.opened;
    expect(await turns[0].show()).toMatchObject({ state: 'held', reason: 'login' });
    isLookedAt.open();
    for (const turn of turns) await reaches(turn, 'held', 'login');
    const renewals = rig.model.tokenRenewals;
    expect(renewals).toBeGreaterThan(2);
    const probes = new Set();
    await until(async () => probes.add((await turns[0].show()).nextCheckAt).size > 5);
    expect(rig.model.tokenRenewals).toBe(renewals);

    token = logIn(rig.host.codexHome);
    for (const turn of turns) expect(runsOf(await turn.result())).toEqual(['first:login', 'continue:completed']);
  }),
);

test.concurrent('a content filter comes to rest in four runs, and frees the workspace', () =>
  withRig(async (rig) => {
    const story = rig.story(incomplete('content_filter'));
    const turn = await story.send();
    const view = await turn.wait();
    expect(view).toMatchObject({
      state: 'held',
      reason: 'retries_exhausted',
      detail: expect.stringContaining('content filter'),
    });
    expect([view.runs.length, view.detail]).toEqual([4, expect.stringContaining('new conversation')]);
    story.responses = [say('Free')];
    const beside = await rig.turnkeep.conversation('beside').send('Go', { workspace: story.workspace });
    expect((await beside.result()).answer).toBe('Free');
  }),
);

test.concurrent("a CDN's page and a stream that drops in compaction both end in the answer", () =>
  withRig(async (rig) => {
    const blocked = rig.story(untilGivenUp(rig, () => blocked.name, httpError(403, PAGE)));
    const long = rig.story([say('One'), useTokens(900_000)], say('Done'));
    await (await long.send('One')).result();
    const { compact } = rig.model;
    const dropped = untilGivenUp(rig, () => long.name, null);
    rig.model.compact = (request) => (dropped() ? compact(request) : cutStream());
    const turns = [await blocked.send(), await long.send('Two')];
    for (const turn of turns) {
      const view = await turn.result();
      expect([view.answer, ...runsOf(view)]).toEqual(['Done', 'first:provider', 'continue:completed']);
    }
    expect(await saidOf(turns[0])).toMatch(/^[^<{]*A web page with status 403[^<{]*$/);
    expect(long.requests.at(-1)!.texts.filter((text) => text === 'Two')).toHaveLength(1);
  }),
);

describe('what Codex gives up at once', () => {
  let rig: Rig;
  beforeAll(async () => (rig = await Rig.start()));
  afterAll(() => rig.close());

  test('a context overflow is continued, and Codex compacts', async () => {
    const story = rig.story(run('echo once >> effects'), failed('context_length_exceeded', 'Too long'), say('Done'));
    const view = await (await story.send()).result();
    expect([view.answer, ...runsOf(view)]).toEqual(['Done', 'first:context_overflow', 'continue:completed']);
    expect(story.lines('effects')).toEqual(['once']);
    expect(story.rollout()).toContain('"type":"compacted"');
  });

  test.each([
    ['overflows', failed('context_length_exceeded', 'Too long'), 'Start a new conversation'],
    ['outgrows the limit on output', incomplete('max_output_tokens'), 'shorter answer'],
    ['meets an error that nobody knows', incomplete('low_flux'), 'reason: low_flux.'],
  ])('a request that always %s is held after four runs', async (_, failure, words) => {
    const turn = await rig.story(failure).send();
    const view = await turn.wait();
    expect([view.reason, view.runs.length, view.detail]).toEqual([
      'retries_exhausted',
      4,
      expect.stringContaining(words),
    ]);
    await turn.stop();
  });

  test('an error that nobody knows is tried again, and spends nothing while the backend is down', async () => {
    rig.model.quota = 'error';
    const turn = await rig.story(...Array(5).fill(incomplete('low_flux')), say('Done')).send();
    expect((await turn.wait()).answer).toBe('Done');
    rig.model.quota = { allowed: true };
  });

  const bad = (error) => httpError(400, { error: { type: 'invalid_request_error', ...error } });
  test.each([
    [
      bad({ code: 'invalid_encrypted_content', message: 'gAAA could not be verified.' }),
      'another account',
      'new conversation',
    ],
    [bad({ code: 'invalid_json_schema', message: "Invalid schema: Missing 'note'." }), "Missing 'note'.", '"required"'],
    [httpError(400, { detail: 'The thing is not right' }), 'The thing is not right.', 'Send it again'],
    [httpError(429, { error: { type: 'usage_not_included' } }), 'plan does not include', 'codex login'],
    [httpError(404, { error: { code: 'model_not_found', message: 'No such model' } }), 'model', 'turnkeep.yaml'],
    [bad({ code: 'invalid_prompt', message: 'Not that' }), 'Not that.', 'Reword'],
    [failed('cyber_policy', 'This was flagged.'), 'flagged', 'Reword'],
  ])('a final refusal fails in one run, with a sentence and the way out (%#)', async (failure, what, wayOut) => {
    const story = rig.story(failure, say('Next'));
    const [turn, next] = [await story.send(), await story.send('Next')];
    const view = await turn.result();
    expect(view).toMatchObject({
      state: 'failed',
      detail: expect.stringContaining(what),
      next: expect.stringContaining(wayOut),
    });
    expect([runsOf(view), view.detail]).toEqual([['first:refused'], expect.not.stringMatching(/[{<]|url:/)]);
    expect((await next.result()).answer).toBe('Next');
  });

  test('a Retry-After that is longer than the limit on silence is kept to', async () => {
    rig.host.configure({ timings: { ...QUICK, stall: '4s' } });
    await rig.restart();
    const calledAt: number[] = [];
    const busy = (seconds) => () => (calledAt.push(Date.now()), httpError(429, undefined, { 'retry-after': seconds }));
    // Codex tells of every retry but the first.
    const story = rig.story(busy('0'), busy('7'), () => (calledAt.push(Date.now()), say('Done')));
    expect((await (await story.send()).result()).answer).toBe('Done');
    expect(calledAt[2] - calledAt[1]).toBeGreaterThanOrEqual(7000);
  });
});

// With the default of five retries, Codex would keep to the header for half a minute before it gave up.
test.concurrent('once Codex has given up, the next run keeps to Retry-After too', () =>
  withRig(
    async (rig) => {
      const calledAt: number[] = [];
      const busy = untilGivenUp(rig, () => story.name, httpError(429, undefined, { 'retry-after': '5' }));
      const story = rig.story(() => (calledAt.push(Date.now()), busy()));
      expect(runsOf(await (await story.send()).result())).toEqual(['first:provider', 'continue:completed']);
      expect(calledAt.at(-1)! - calledAt.at(-2)!).toBeGreaterThanOrEqual(5000);
    },
    { codex: { provider: 'custom', extraToml: 'model_providers.scripted.stream_max_retries = 1' } },
  ),
);
