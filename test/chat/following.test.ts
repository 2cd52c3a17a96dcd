import { callTool, say } from '../../testkit';
import { sleepFor } from '../support/moves';
import { runsOf } from '../support/rig';
import { latch, until } from '../support/until';
import { TEXT_ONLY } from '../support/text-only-model';
import { HostRig, type Person } from './host-rig';
import { picture } from './picture';
import type { ChatType } from './servers';

const READABLE: ChatType[] = ['lark', 'slack'];
const EDITED = expect.stringContaining('changed after it was sent');
const REVIEWED = expect.stringMatching(/From reviewer:\W+reviewed$/);

let rig: HostRig;
/** What each person does on seeing the first reply, before the host hears that the service took it. */
const onReply = new Map<Person, () => unknown>();
/** The messages that their service cannot show just now. */
const unreadable = new Set<string>();

beforeAll(async () => {
  rig = await HostRig.start();
  for (const server of Object.values(rig.servers)) {
    server.afterSend = async () => {
      const [me, act] = [...onReply].find(([each]) => each.server === server && each.replies().length > 0) ?? [];
      if (me && onReply.delete(me)) await act!();
    };
    server.intercept = ({ url, body, json }) =>
      [...unreadable].some((id) => url.pathname.endsWith(`/${id}`) || body.includes(`latest=${id}`)) &&
      (json({}, 503), true);
  }
});
afterAll(() => rig.close());

const report = (fields: object) => `\n<turnkeep>${JSON.stringify(fields)}</turnkeep>`;
const handing = (brief: unknown) => report({ handoffs: [{ to: 'reviewer', brief }] });
const briefWith = (context: string) => ({ purpose: 'Review', context, acceptance: ['a verdict'] });

/** The model's answers in order, and all that the chat gets when nothing is in the way. */
const SEQUELS = [
  {
    sequel: 'a remainder',
    answers: () => [`first${report({ unfinished: { remaining: 'the rest', effectsSettled: true } })}`, 'the rest'],
    heard: ['first', 'the rest'],
  },
  {
    sequel: 'a handoff',
    answers: (cue: string) => [`first${handing(briefWith(cue))}`, 'reviewed'],
    heard: ['first', REVIEWED],
  },
  {
    sequel: 'a repair',
    answers: (cue: string) => [`first${handing(cue)}`, handing(briefWith(cue)), 'reviewed'],
    heard: ['first', REVIEWED],
  },
];

describe.each(SEQUELS)('$sequel', ({ answers, heard }) => {
  function ask(me: Person, afterFirstReply: (id: string) => unknown) {
    const cue = rig.cue(() => say(answers(cue)[rig.requests(cue).length - 1]));
    const id = me.post(cue);
    onReply.set(me, () => afterFirstReply(id));
    return { id, requests: () => rig.requests(cue).length };
  }

  function expectNothingFollowed(turn, requests: () => number) {
    expect([runsOf(turn), requests()]).toEqual([['first:completed'], 1]);
    expect(turn.handoffs.filter(({ state }) => state !== 'blocked')).toEqual([]);
  }

  test.concurrent('waits while the request cannot be read, and then reaches the original chat once', () =>
    rig.each(async (me) => {
      const { id, requests } = ask(me, (id) => READABLE.includes(me.type) && unreadable.add(id));
      if (READABLE.includes(me.type)) {
        const waiting = await me.turn(id, 'waiting', 'source');
        expect([requests(), me.texts(), waiting.handoffs.filter(({ turn }) => turn)]).toEqual([1, ['first'], []]);
        unreadable.delete(id);
      }
      for (const { turn } of (await me.turn(id)).handoffs) await rig.host.turnkeep.turn(turn!).result();
      expect([me.texts(), requests()]).toEqual([heard, answers('').length]);
    }),
  );

  test.concurrent('is held back by an edit, and the sender is told', () =>
    rig.each(async (me) => {
      const { id, requests } = ask(me, (id) => me.edit(id, { text: 'other words' }));
      expectNothingFollowed(await me.turn(id), requests);
      await me.hears('changed after');
      expect(me.texts()).toEqual(['first', EDITED]);
    }),
  );

  test.concurrent('is held back by a deletion of which no event came', () =>
    rig.each(async (me) => {
      const { id, requests } = ask(me, (id) => me.server.remove(id, { missed: true }));
      expectNothingFollowed(await me.turn(id, 'withdrawn', 'deleted'), requests);
      expect(me.texts()).toEqual(['first']);
    }, READABLE),
  );

  test.concurrent('is held back when the sender has lost access', () =>
    rig.each(
      async (me) => {
        const { id, requests } = ask(me, () => me.loseAccess());
        expectNothingFollowed(await me.turn(id, 'withdrawn', 'forbidden'), requests);
        expect(me.texts()).toEqual(['first']);
      },
      ['lark'],
    ),
  );
});

test("a recipient's answer is not sent once the request that led to it is deleted", () =>
  rig.each(async (me) => {
    const { open, opened } = latch();
    const review = rig.cue(() => opened.then(() => say('reviewed')));
    const id = me.ask(`first${handing(briefWith(review))}`);
    const { handoffs } = await me.turn(id);
    await until(() => rig.requests(review).length);
    me.server.remove(id, { missed: true });
    open();
    const ending = await rig.host.turnkeep.turn(handoffs[0].turn!).result();
    expect([ending.state, ending.reason, me.texts()]).toEqual(['withdrawn', 'deleted', ['first']]);
  }, READABLE));

describe('images that the model does not take', () => {
  let [red, blue, green]: Buffer[] = [];
  beforeAll(async () => void ([red, blue, green] = await Promise.all(['red', 'blue', 'green'].map(picture))));

  /** Two images with a caption: one message, or on Telegram an album of two. */
  async function refused(me: Person) {
    const agent = `painter-${me.type}-${me.number}`;
    const useModel = (model?: string) => ((rig.config.agents[agent] = { model }), rig.saveConfig());
    useModel(TEXT_ONLY);
    const cue = rig.cue(() => say('two squares'));
    me.post(`/use ${agent}`);
    const first = me.type === 'telegram' ? me.post({ image: red, album: agent }) : null;
    const id = me.post({ text: cue, ...(first ? { image: blue, album: agent } : { image: red, moreImages: [blue] }) });
    await me.hears('held: images_unsupported');
    const show = async ([image, other]: Buffer[]) => {
      if (first) await me.edit(first, { image });
      await me.edit(id, first ? { image: other } : { image, moreImages: [other] });
    };
    const downloads = () => me.server.downloads.filter((each) => each === id || each === first).length;
    return { id, cue, show, downloads, mend: () => useModel() };
  }

  test.concurrent('are answered once in the original chat when it does, with no second download', () =>
    rig.each(async (me) => {
      const { id, cue, downloads, mend } = await refused(me);
      expect(rig.requests(cue)).toEqual([]);
      mend();
      await me.turn(id);
      expect(me.texts().slice(1)).toEqual([expect.stringContaining('takes no images'), 'two squares']);
      expect(rig.requests(cue)).toMatchObject([{ texts: [cue], images: [red, blue] }]);
      expect(downloads()).toBe(2);
    }),
  );

  test.concurrent.each(['image', 'order', 'caption'])('stay unsent after a change of the %s', (what) =>
    rig.each(async (me) => {
      const { id, cue, show, downloads, mend } = await refused(me);
      if (what === 'caption') await me.edit(id, { text: `${cue}, please` });
      else await show(what === 'image' ? [red, green] : [blue, red]);
      mend();
      expect((await me.turn(id, 'withdrawn', 'edited')).runs).toEqual([]);
      await me.hears('changed after');
      expect([me.texts().slice(2), rig.requests(cue), downloads()]).toEqual([[EDITED], [], 2]);
    }),
  );

  test.concurrent('stay unsent when the sender has lost access', () =>
    rig.each(async (me) => {
      const { id, cue, mend } = await refused(me);
      me.loseAccess();
      mend();
      expect((await me.turn(id, 'withdrawn', 'forbidden')).runs).toEqual([]);
      expect([me.texts().slice(2), rig.requests(cue)]).toEqual([[], []]);
    }),
  );

  test.concurrent('fail at once in a group', () =>
    rig.each(async (me) => {
      const cue = rig.cue(() => say('never'));
      const where = { group: me.number, mention: true };
      const thread = me.post({ group: me.number, text: 'pictures' });
      me.post({ ...where, thread, text: ' /use painter' });
      const id = me.post({ ...where, thread, text: ` ${cue}`, image: red });
      expect((await me.turn(id, 'failed', 'images_unsupported')).runs).toEqual([]);
      await me.hears('takes no images');
      expect([me.texts().length, rig.requests(cue)]).toEqual([2, []]);
    }),
  );
});

test('a question in mid-run reaches the chat while the run goes on, and a resume answers it', () =>
  rig.each(async (me) => {
    const cue = rig.cue(({ step, lastText }) => {
      if (lastText === 'SQLite') return say('Done with SQLite');
      if (step === 0) return callTool('send_message_to_user_async', { message: 'Which database?' });
      return me.hears('Which database?').then(() => sleepFor(60_000));
    });
    const id = me.post(cue);
    await me.hears('YOUR ANSWER');
    me.post(`${me.type === 'slack' ? '!' : '/'}resume SQLite`);
    expect(runsOf(await me.turn(id))).toEqual(['first:question', 'continue:completed']);
    await me.hears('Done with SQLite');
    expect(me.texts().filter((text) => text.includes('Which database?'))).toHaveLength(1);
  }));
