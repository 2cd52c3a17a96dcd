import { httpError, logIn, say, usageLimit } from '../../../testkit';
import { configureCodex } from '../../support/host';
import { QUICK, reaches, Rig, runsOf } from '../../support/rig';
import { until } from '../../support/until';

const DAY = 86_400;
const now = () => Math.floor(Date.now() / 1000);
const spent = () => ({ usedPercent: 100, resetsAt: now() + DAY });
const agents = { other: { model: 'gpt-5.5' } };

let rig: Rig;
beforeAll(async () => (rig = await Rig.start({ config: { agents } })));
afterAll(() => rig.close());
afterEach(() => {
  rig.model.quota = { allowed: true };
  rig.model.intercept = () => undefined;
});

async function readings(count) {
  const before = rig.model.quotaReads;
  await until(() => rig.model.quotaReads >= before + count);
}

async function waitingTurn(quota, failure = usageLimit({ resetsAt: now() + DAY })) {
  rig.model.quota = quota;
  const story = rig.story(failure, say('Done'));
  const turn = await story.send();
  await reaches(turn, 'waiting', 'quota');
  await readings(2);
  expect(story.requests).toHaveLength(1);
  return turn;
}

const limitReached = (headers = {}, more = {}) =>
  httpError(429, { error: { type: 'usage_limit_reached', ...more } }, headers);
const capped = (type) => limitReached({ 'x-codex-rate-limit-reached-type': type });

test.each([
  ['credits are bought', { allowed: false, primary: spent(), credits: false }, { credits: true }, undefined],
  [
    'a spend cap is lifted',
    { allowed: true, credits: true, spendCapReached: true },
    { spendCapReached: false },
    capped('workspace_member_usage_limit_reached'),
  ],
  [
    "a workspace's credits are back",
    { allowed: false, reachedType: 'workspace_owner_credits_depleted' },
    { credits: true },
    capped('workspace_owner_credits_depleted'),
  ],
])('the wait ends when %s', async (_, before, after, failure) => {
  const turn = await waitingTurn(before, failure);
  rig.model.quota = { ...before, ...after };
  expect(runsOf(await turn.result())).toEqual(['first:usage_limit', 'continue:completed']);
});

test('credits that were there all along end nothing', async () => {
  const turn = await waitingTurn({ allowed: false, primary: spent(), credits: true });
  rig.model.quota = { allowed: true };
  await turn.result();
});

test("a stray 429 ends at its own reset time, though the readings' windows are days off", async () => {
  rig.model.quota = { allowed: true, primary: { usedPercent: 40, resetsAt: now() + DAY } };
  let resetsAt = 0;
  const story = rig.story(
    () => usageLimit({ resetsAt: (resetsAt = now() + 3) }),
    () => say(String(Date.now() / 1000)),
  );
  expect(Number((await (await story.send()).result()).answer)).toBeGreaterThanOrEqual(resetsAt);
});

test.each([600, 2 * DAY])('a reset time that only the body has is known to the minute (in %i s)', async (seconds) => {
  const resetsAt = now() + seconds;
  const quota = { allowed: true, primary: { usedPercent: 40, resetsAt: now() + 5 * DAY } };
  const turn = await waitingTurn(quota, limitReached({}, { resets_at: resetsAt }));
  expect(Date.parse((await turn.show()).expectedResetAt!) / 1000).toBe(resetsAt - (resetsAt % 60) + 60);
  await turn.resume();
  await turn.result();
});

describe("a limit on one model's bucket", () => {
  const quota = (primary) => ({
    allowed: true,
    buckets: [{ id: 'codex_spark', name: 'Spark', allowed: false, primary }],
  });
  const refusal = () =>
    limitReached({
      'x-codex-active-limit': 'codex_spark',
      'x-codex-spark-limit-name': 'Spark',
      'x-codex-spark-primary-used-percent': '100',
      'x-codex-spark-primary-reset-at': String(now() + DAY),
    });

  test('stops only that model, and another getting through ends nothing', async () => {
    const turn = await waitingTurn(quota(spent()), refusal());
    expect((await turn.show()).detail).toMatch(/on gpt-\S+ alone/);
    const same = await rig.story(say('Same')).send();
    await reaches(same, 'waiting', 'quota');
    expect((await (await rig.story(say('Other')).send('Go', { agent: 'other' })).wait()).answer).toBe('Other');
    await readings(2);
    expect([runsOf(await turn.show()), runsOf(await same.show())]).toEqual([['first:usage_limit'], []]);
    rig.model.quota = quota({ usedPercent: 0, resetsAt: now() + 2 * DAY });
    for (const each of [turn, same]) expect((await each.result()).state).toBe('completed');
  });

  test("is left by naming another default in Codex's config", async () => {
    const turn = await waitingTurn(quota(spent()), refusal());
    configureCodex(rig.host, 'model = "gpt-5.5"');
    await turn.result();
    expect(rig.model.requests.at(-1)!.body.model).toBe('gpt-5.5');
    configureCodex(rig.host);
  });
});

test('a token that another Codex renewed is picked up for the readings', async () => {
  const turn = await waitingTurn({ allowed: false, primary: spent() });
  const token = logIn(rig.host.codexHome);
  rig.model.intercept = ({ authorization }) => (authorization === `Bearer ${token}` ? undefined : httpError(401));
  rig.model.quota = { allowed: true };
  expect((await turn.result()).answer).toBe('Done');
});

test('readings that keep failing are shown, also on the turns that follow', async () => {
  const turns = [await waitingTurn({ allowed: false, primary: spent() }), await rig.story(say('Done')).send()];
  await reaches(turns[1], 'waiting', 'quota');
  rig.model.quota = 'error';
  for (const turn of turns) await until(async () => (await turn.show()).detail!.includes('cannot be read'));
  rig.model.quota = { allowed: true };
  for (const turn of turns) await turn.result();
});

describe('with an hour between looks', () => {
  beforeAll(async () => {
    rig.host.configure({ agents, timings: { ...QUICK, recheck: '1h' } });
    await rig.restart();
  });

  test('every held turn shows the one real check, and none is held right after a login', async () => {
    let token = '';
    const respond = ({ authorization }) => (authorization === `Bearer ${token}` ? say('Done') : httpError(401));
    const first = await rig.story(respond).send();
    await reaches(first, 'held', 'login');
    const second = await rig.story(respond).send();
    await reaches(second, 'held', 'login');
    const [one, other] = await rig.turnkeep.list({ states: ['held'] });
    expect(other.nextCheckAt).toBe(one.nextCheckAt);
    // Its own timer, which only covers a lost wake, is 30 hours off.
    const { data } = (await second.journal()).findLast(({ type }) => type === 'state')!;
    expect(Math.round((Date.parse(data.nextCheckAt) - Date.now()) / 3_600_000)).toBe(1);

    token = logIn(rig.host.codexHome);
    const third = await rig.story(respond).send();
    const views = await Promise.all([third, second, first].map((turn) => turn.wait()));
    expect(views.map(({ answer }) => answer)).toEqual(['Done', 'Done', 'Done']);
  });
});
