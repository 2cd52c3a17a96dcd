import { logIn, run, say, usageLimit } from '../../../testkit';
import { reaches, Rig, runsOf } from '../../support/rig';
import { latch, until } from '../../support/until';

const DAY = 86_400;
const now = () => Math.floor(Date.now() / 1000);
const blockedUntil = (resetsAt) => ({ allowed: false, primary: { usedPercent: 100, resetsAt } });

describe('with a ChatGPT login', () => {
  let rig: Rig;
  beforeAll(async () => (rig = await Rig.start()));
  afterAll(() => rig.close());

  const limited = (resetsAt) => () => {
    rig.model.quota = blockedUntil(resetsAt);
    return usageLimit({ resetsAt });
  };
  const lift = () => (rig.model.quota = { allowed: true });

  async function readings(count) {
    const before = rig.model.quotaReads;
    await until(() => rig.model.quotaReads >= before + count);
  }

  test('the model gets no request during the wait, across a restart, a moving balance and a drifting reset', async () => {
    const resetsAt = now() + 6 * DAY;
    const story = rig.story(run('echo once >> effects'), limited(resetsAt), say('Done'));
    const turn = await story.send();
    await reaches(turn, 'waiting', 'quota');
    const others = [rig.story(say('Second')), rig.story(say('Third'))];
    const otherTurns = [await others[0].send(), await others[1].send()];
    for (const other of otherTurns) await reaches(other, 'waiting', 'quota');
    expect(await otherTurns[1].show()).toMatchObject({
      expectedResetAt: new Date(resetsAt * 1000).toISOString(),
      nextCheckAt: expect.any(String),
      runs: [],
    });
    const requests = rig.model.requests.length;

    await rig.restart('codex', 'temporal');
    for (const quota of [
      { allowed: null, primary: { usedPercent: 99, resetsAt: resetsAt + 7 } },
      { allowed: null, primary: { usedPercent: 3, resetsAt: resetsAt - 4 } },
      'error' as const,
    ]) {
      rig.model.quota = quota;
      await readings(2);
    }
    expect(rig.model.requests).toHaveLength(requests);

    // The reset is still six days off.
    rig.model.quota = { allowed: true, primary: { usedPercent: 3, resetsAt } };
    expect(runsOf(await turn.result())).toEqual(['first:usage_limit', 'continue:completed']);
    for (const other of otherTurns) expect(runsOf(await other.result())).toEqual(['first:completed']);
    expect(story.owns(rig.model.requests[requests])).toBe(true);
    expect(story.lines('effects')).toEqual(['once']);
    expect(story.requests[2].texts).toEqual(['Do the work', expect.stringContaining('[Turnkeep]')]);
  });

  test('a limit in two windows running is waited out twice, each time until its reset', async () => {
    const resets: number[] = [];
    const calledAt: number[] = [];
    const limit = () => {
      calledAt.push(Date.now() / 1000);
      resets.push(now() + 2);
      rig.model.quota = { ...blockedUntil(resets.at(-1)), allowed: null };
      return usageLimit({ resetsAt: resets.at(-1) });
    };
    const story = rig.story(limit, limit, () => (calledAt.push(Date.now() / 1000), say('Done')));
    expect(runsOf(await (await story.send()).result())).toEqual([
      'first:usage_limit',
      'continue:usage_limit',
      'continue:completed',
    ]);
    expect(calledAt[1]).toBeGreaterThanOrEqual(resets[0]);
    expect(calledAt[2]).toBeGreaterThanOrEqual(resets[1]);
  });

  test('after a stop during the wait nothing runs, and a resume forces one try', async () => {
    const stopped = rig.story(limited(now() + DAY), say('Never'));
    const stoppedTurn = await stopped.send();
    await reaches(stoppedTurn, 'waiting', 'quota');
    await stoppedTurn.stop();

    const story = rig.story(limited(now() + DAY), say('Done'));
    const turn = await story.send();
    await reaches(turn, 'waiting', 'quota');
    await turn.resume();
    await until(async () => runsOf(await turn.show())[0] === 'first:usage_limit');
    await readings(3);
    expect(story.requests).toHaveLength(1);
    lift();
    await turn.result();
    expect(stopped.requests).toHaveLength(1);
  });

  test('a run that meets the same limit late does not hide that the limit has lifted early', async () => {
    const { open, opened } = latch();
    const late = rig.story(() => opened.then(() => usageLimit({ resetsAt: now() + DAY })), say('Done'));
    const lateTurn = await late.send();
    await late.request(1);
    const turn = await rig.story(limited(now() + DAY), say('Done')).send();
    await reaches(turn, 'waiting', 'quota');
    rig.model.quota = 'error';
    open();
    await reaches(lateTurn, 'waiting', 'quota');
    lift();
    for (const each of [turn, lateTurn]) expect((await each.result()).answer).toBe('Done');
  });

  test('an inspection that meets the limit comes back read-only', async () => {
    const story = rig.story(
      run('touch began; sleep 60', { yieldMs: 30_000 }),
      limited(now() + DAY),
      run('touch written'),
      say('Found'),
    );
    const turn = await story.send();
    await story.made('began');
    await rig.host.kill('codex');
    await reaches(turn, 'waiting', 'quota');
    lift();
    const held = await reaches(turn, 'held', 'unknown_effect');
    expect(runsOf(held)).toEqual(['first:crashed', 'inspect:usage_limit', 'inspect:completed']);
    expect(story.requests[3].toolOutputs.at(-1)).toContain('Read-only file system');
    await turn.stop();
  });

  test('a login with another account ends the wait', async () => {
    const resetsAt = now() + DAY;
    const story = rig.story(limited(resetsAt), say('Done'));
    const turn = await story.send();
    await reaches(turn, 'waiting', 'quota');
    rig.model.quota = { allowed: null, primary: { usedPercent: 10, resetsAt } };
    await readings(2);
    logIn(rig.host.codexHome, { account: 'acct-2' });
    await turn.result();
    expect(story.requests.map(({ accountId }) => accountId)).toEqual(['acct-1', 'acct-2']);
  });

  test('so does one that comes before the first good reading', async () => {
    rig.model.quota = 'error';
    const story = rig.story(usageLimit({ resetsAt: now() + DAY }), say('Done'));
    const turn = await story.send();
    await reaches(turn, 'waiting', 'quota');
    logIn(rig.host.codexHome, { account: 'acct-3' });
    rig.model.quota = { allowed: true, primary: { usedPercent: 1, resetsAt: now() + DAY } };
    await turn.result();
    expect(story.requests.at(-1)!.accountId).toBe('acct-3');
  });

  test('a long wait continues as new, so that neither its history nor its journal grows', async () => {
    const turn = await rig.story(limited(now() + 7 * DAY), say('Done')).send();
    await reaches(turn, 'waiting', 'quota');
    rig.host.configure({ timings: { retry: '10ms', recheck: '10ms' } });
    const records = (await turn.journal()).length;
    const handle = (await rig.temporal()).handle(turn.name);
    const { runId } = await handle.describe();
    let longest = 0;
    await until(async () => {
      const described = await handle.describe();
      longest = Math.max(longest, described.historyLength);
      return described.runId !== runId;
    });
    expect(longest).toBeLessThan(300);
    expect(await turn.journal()).toHaveLength(records);
    lift();
    expect((await handle.result()).answer).toBe('Done');
  });
});

describe('with an API key, which has no quota to read', () => {
  let rig: Rig;
  beforeAll(async () => (rig = await Rig.start({ codex: { login: 'api-key' } })));
  afterAll(() => rig.close());

  test('one run is tried after the reset time that came with the failure', async () => {
    let resetsAt = 0;
    const story = rig.story(
      () => usageLimit({ resetsAt: (resetsAt = now() + 5) }),
      () => say(String(Date.now() / 1000)),
    );
    const view = await (await story.send()).wait();
    expect(runsOf(view)).toEqual(['first:usage_limit', 'continue:completed']);
    expect(Number(view.answer)).toBeGreaterThanOrEqual(resetsAt);
  });

  test('with no reset time the turn is held until a person resumes it', async () => {
    const story = rig.story(usageLimit(), say('Done'));
    const turn = await story.send();
    expect(await turn.wait()).toMatchObject({ state: 'held', reason: 'usage_limit' });
    await turn.resume();
    expect((await turn.result()).answer).toBe('Done');
    expect(story.requests).toHaveLength(2);
  });
});
