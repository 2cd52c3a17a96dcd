import { until } from '../support/until';
import { CHAT_TYPES } from './servers';
import type { Post } from './servers/chat-server';
import { SourceRig } from './source-rig';

const MENTION = { group: 1, mention: true };

/** Posts a request whose download hangs. */
async function slowRequest(rig: SourceRig, where: Post = {}) {
  const begun = rig.hangDownload();
  const id = rig.server.post({ ...where, text: 'read', file: { name: 'a.log', bytes: Buffer.from('a') } });
  return { id, fail: await begun };
}

describe.each(CHAT_TYPES)('behind a download on %s', (type) => {
  const story = (name: string, run: (rig: SourceRig) => Promise<unknown>) =>
    test.concurrent(name, () => SourceRig.with(type, run));

  story('a press and a stop take effect, once, and requests keep their order', async (rig) => {
    const turn = await rig.ask();
    const notice = await rig.hold(turn, 'unknown_effect');
    const { id, fail } = await slowRequest(rig);
    const next = rig.server.post('then this');
    rig.server.press(
      notice,
      notice.buttons.find(({ label }) => label === 'Resume')!,
    );
    await rig.hears('Resuming');
    rig.server.post('/stop');
    await until(() => rig.fresh(turn).stop);
    expect(rig.turns()).toHaveLength(1);

    fail();
    await rig.admitted(next);
    await rig.hears('Stopping');
    expect(rig.turns().slice(1)).toMatchObject(
      [id, next].map((each) => ({ name: `${turn.conversation}/${each}`, stop: null })),
    );
    expect(rig.texts()).toHaveLength(3);
  });

  story('a stop reaches the request itself, and none that was written after it', async (rig) => {
    const { fail } = await slowRequest(rig);
    rig.server.post('/stop');
    const next = rig.server.post('this instead');
    await rig.hears('Dropped a request');
    fail();
    await rig.admitted(next);
    expect(rig.turns()).toMatchObject([{ title: 'this instead', stop: null }]);
  });

  story('a stop of all reaches turns and requests alike, for good', async (rig) => {
    const turn = await rig.ask();
    await slowRequest(rig);
    rig.server.post('then this');
    rig.server.post('/stop all');
    await rig.hears(`Stopping #${turn.seq}. Dropped 2 requests`);
    await rig.start();
    await rig.ask('later');
    expect(rig.turns().map(({ title }) => title)).toEqual(['go', 'later']);
  });
});

test.concurrent('a stop outside the threads does not guess between a turn and a request that is on its way', () =>
  SourceRig.with('slack', async (rig) => {
    const turn = await rig.ask({ ...MENTION, text: 'go' });
    const { id } = await slowRequest(rig, MENTION);
    rig.server.post({ ...MENTION, text: '!stop' });
    await rig.hears('could mean several');
    rig.server.post({ ...MENTION, text: '!stop', thread: id });
    await rig.hears('Dropped a request');
    expect(rig.fresh(turn).stop).toBeNull();
  }),
);

test.concurrent('a /discard that is deleted while it waits behind a download discards nothing', () =>
  SourceRig.with(
    'slack',
    async (rig) => {
      const discard = jest.fn().mockResolvedValue({});
      rig.jobs = { discard };
      const turn = await rig.ask();
      rig.journal.update('turns', { name: turn.name }, { startedAt: Date.now() });
      await rig.stall();
      const file = { name: 'a.log', bytes: Buffer.from('a') };
      rig.server.post({ text: 'read', file });
      const [deleted, kept] = [rig.server.post('!discard'), rig.server.post('!discard')];
      await until(() => rig.server.acknowledged.has(kept));
      rig.server.intercept = ({ url, response }) => {
        if (!url.pathname.startsWith('/files-pri/')) return false;
        rig.server.remove(deleted);
        const isNoted = () => rig.journal.get('SELECT 1 FROM chat_inbox WHERE deleted = 1');
        void until(isNoted).then(() => response.end(file.bytes));
        return true;
      };
      await rig.start();
      await rig.hears('Discarded');
      expect(discard).toHaveBeenCalledTimes(1);
    },
    { merge: true },
  ),
);
