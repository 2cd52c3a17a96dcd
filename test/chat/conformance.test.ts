import { inspect } from 'node:util';
import type { ChatMessage } from '../../activities/sources/chat/service';
import { AdapterRig } from './adapter-rig';
import { CHAT_TYPES } from './servers';
import { picture } from './picture';
import { until } from '../support/until';

describe.each(CHAT_TYPES)('the %s adapter', (type) => {
  const canReadBack = type !== 'telegram';
  let rig: AdapterRig;

  beforeEach(async () => {
    rig = await AdapterRig.start(type);
  });
  afterEach(() => rig.close());

  describe('receiving', () => {
    test('keeps a direct message as it was typed', async () => {
      const text = '  a < b && c > d &amp; &lt;x&gt; "q" 你好 👩‍👩‍👧 @_user_1\n\n\tsee https://example.test/?a=1&b=2 \n';
      expect(await rig.receive({ text, from: 7 })).toMatchObject({
        text,
        direct: true,
        addressed: true,
        sender: rig.server.userId(7),
        images: [],
        unread: [],
      });
    });

    test('takes only the mention from a mention above indented code and blank lines', async () => {
      const text = '\n\n    if (a)  {\n\n\n        b();\n    }\n';
      expect(await rig.receive({ text, group: 1, mention: true })).toMatchObject({
        text,
        direct: false,
        addressed: true,
      });
      expect(await rig.receive({ text: '  two  spaces', group: 1, mention: true })).toMatchObject({
        text: ' two  spaces',
      });
    });

    test('marks talk in a group as not for the bot, and leaves bots out', async () => {
      rig.server.post({ text: 'beep', bot: true, group: 1, mention: true });
      await rig.answer('our own reply');
      await rig.receive({ text: 'lunch?', group: 1 });
      // Slack does not tell another bot from a person's post through an app.
      expect(
        rig
          .messages()
          .filter(({ viaApp }) => !viaApp)
          .map(({ text, addressed }) => [text, addressed]),
      ).toEqual([
        ['question', true],
        ['lunch?', false],
      ]);
    });

    test('gives an image with its caption, and downloads it only when asked', async () => {
      const image = await picture('red');
      const message = await rig.receive({ text: ' what is\n\nthis?', image, group: 1, mention: true });
      expect(message).toMatchObject({ text: 'what is\n\nthis?', addressed: true });
      expect(rig.server.downloads).toEqual([]);
      expect(Buffer.from(await rig.service.download(message.images[0]))).toEqual(image);
    });

    test('refuses an image over 20 MiB, and takes one of exactly that', async () => {
      const [fitting] = (await rig.receive({ image: Buffer.alloc(20 * 1024 * 1024) })).images;
      const [large] = (await rig.receive({ image: Buffer.alloc(20 * 1024 * 1024 + 1) })).images;
      expect((await rig.service.download(fitting)).length).toBe(20 * 1024 * 1024);
      await expect(rig.service.download(large)).rejects.toMatchObject({ trouble: 'refused' });
    });

    test('takes an event whose first copy is marked as a retry', async () => {
      expect(await rig.receive({ text: 'hello', asRetry: true })).toMatchObject({ text: 'hello' });
    });

    test('acknowledges an event only once it is stored, and says when it was not', async () => {
      const { store } = rig;
      rig.store = () => {
        throw new Error('disk full');
      };
      const id = rig.server.post('keep me');
      expect(await rig.ended).toMatchObject({ message: expect.stringContaining('disk full') });
      expect(rig.server.acknowledged).not.toContain(id);

      rig.store = store;
      await rig.reconnect();
      await until(() => rig.server.acknowledged.has(id));
      expect(rig.messages()).toMatchObject([{ id, text: 'keep me' }]);
    });

    test('finds every message that came while it was away, over several pages and in new threads', async () => {
      const channel = await rig.receive({ text: 'before', group: 1 });
      await until(() => rig.server.acknowledged.has(channel.id));
      rig.server.dropConnections();
      await rig.ended;
      rig.server.clockOffsetMs = 60_000;
      const post = (text: string, thread?: string) =>
        rig.server.post({ text, thread, group: 1, mention: true, missed: true });
      const ids = Array.from({ length: 9 }, (_, index) => post(`missed ${index}`));
      ids.push(post('in a thread', ids[0]));
      await rig.reconnect();
      const found = [...rig.messages().slice(1), ...(await rig.service.history(channel, Date.now() + 30_000))];
      expect(found.map(({ id }) => id)).toEqual(ids);
      expect(found.every(({ addressed }) => addressed)).toBe(true);
      expect(await rig.service.chats()).toEqual(
        canReadBack ? [{ chat: channel.chat, thread: null, direct: false }] : [],
      );
    });

    test('notices a connection that goes silent without closing', async () => {
      await rig.close();
      rig = await AdapterRig.start(type, 1000);
      await until(async () => {
        rig.server.goSilent();
        return Promise.race([rig.ended.then(() => true), new Promise((resolve) => setTimeout(resolve, 100))]);
      });
      await rig.reconnect();
      await rig.receive('still there');
    });
  });

  describe('checking again', () => {
    test('tells an unchanged message from an edited one', async () => {
      const root = await rig.receive({ text: 'a & b', group: 1, mention: true, image: await picture('red') });
      const inThread = await rig.receive({ text: 'more', group: 1, mention: true, thread: root.id });
      const digestNow = async (message: ChatMessage) => {
        const now = await rig.service.read(message, message.id);
        if (now !== 'unknown') return (now as ChatMessage).digest;
        await rig.receive('a later update');
        const edits = rig.events.flatMap((event) =>
          event.type === 'edited' && event.message.id === message.id ? [event.message] : [],
        );
        return (edits.at(-1) ?? message).digest;
      };
      expect([await digestNow(root), await digestNow(inThread)]).toEqual([root.digest, inThread.digest]);
      rig.server.edit(root.id, { image: await picture('blue') });
      rig.server.edit(inThread.id, { text: 'more!' });
      expect(await digestNow(root)).not.toBe(root.digest);
      expect(await digestNow(inThread)).not.toBe(inThread.digest);
    });

    test('sees a deletion, where the service shows one', async () => {
      const alone = await rig.receive('alone');
      const root = await rig.receive('root');
      const inThread = await rig.receive({ text: 'reply', thread: root.id });
      for (const message of [alone, root, inThread]) {
        rig.server.remove(message.id);
        expect(await rig.service.read(message, message.id)).toBe(canReadBack ? 'deleted' : 'unknown');
        if (canReadBack)
          await until(() => rig.events.some((event) => event.type === 'deleted' && event.id === message.id));
      }
    });

    test('never says yes when the service is down', async () => {
      const message = await rig.receive('hello');
      await rig.server.down();
      await expect(rig.service.read(message, message.id)).rejects.toMatchObject({ passing: true });
    });
  });

  describe('sending', () => {
    test('answers in the thread that asked', async () => {
      const root = await rig.receive({ text: 'root', group: 1 });
      const address = await rig.receive({ text: 'q', group: 1, mention: true, thread: root.id });
      const id = await rig.service.send(address, rig.parts('**done**')[0]);
      expect(address.thread).not.toBeNull();
      expect(rig.server.replies(root.id)).toMatchObject([{ id, thread: address.thread, rich: true }]);
    });

    test.each([false, true])('lets no answer mention anyone (plain: %s)', async (plain) => {
      for (const tag of [
        '<at id=all></at>',
        '<at user_id="all">x</at>',
        '<!channel>',
        '<@U1>',
        '[x](tg://user?id=1)',
      ]) {
        for (const markdown of [
          tag,
          `\`${tag}\``,
          `\`\`\`\n${tag}\n\`\`\``,
          `| a |\n|-|\n| ${tag} |`,
          `[${tag}](https://example.test)`,
        ]) {
          expect(await rig.answer(markdown, plain)).toMatchObject([{ mentions: false }]);
        }
      }
      const [{ text }] = await rig.answer(
        'Vec<T> & <at id=all></at> <!here> &lt; a_b \\*c\\* ![i](a.png) \\![j](https://example.test)',
        plain,
      );
      expect(text).toContain('Vec<T> & <at id=all></at> <!here> &lt; a_b *c* i (a.png) !');
    });

    test('splits a long answer with balanced fences and nothing lost', async () => {
      const lines = Array.from({ length: 1500 }, (_, index) => `  line${index} = "<好>" && \\x;`);
      const replies = await rig.answer(`Intro\n\n\`\`\`js\n${lines.join('\n')}\n\`\`\`\n\n${'😀'.repeat(9000)}`);
      expect(replies.length).toBeGreaterThan(2);
      for (const { text } of replies) expect((text.match(/^```/gm) ?? []).length % 2).toBe(0);
      const all = replies.map(({ text }) => text).join('\n');
      expect(all.split('\n').filter((line) => line.includes('line'))).toEqual(lines);
      expect(all.match(/😀/gu)).toHaveLength(9000);
    });

    test('reports refused formatting, and the plain form goes through', async () => {
      const address = await rig.receive('q');
      rig.server.faults.push('refuse_rich', 'refuse_rich');
      await expect(rig.service.send(address, rig.parts('**a**')[0])).rejects.toMatchObject({ trouble: 'refused' });
      await rig.service.send(address, rig.parts('**a**', true)[0]);
      expect(rig.server.replies()).toMatchObject([{ text: 'a', rich: false }]);
    });

    test('reports a rate limit with its wait, and makes no call during it', async () => {
      const address = await rig.receive('q');
      rig.server.faults.push('limit');
      await expect(rig.service.send(address, rig.parts('a')[0])).rejects.toMatchObject({
        trouble: 'limited',
        retryAfterMs: 2000,
      });
      const clock = jest.spyOn(Date, 'now').mockReturnValue(rig.server.sendTimesMs[0] + 1900);
      await expect(rig.service.send(address, rig.parts('a')[0])).rejects.toMatchObject({ trouble: 'limited' });
      clock.mockRestore();
      expect(rig.server.sendTimesMs).toHaveLength(1);
    });

    test('makes one try when the answer is lost, and then finds the part without doubling it', async () => {
      const address = await rig.receive('q');
      const [part] = rig.parts('once');
      rig.server.faults.push('lose_answer');
      await expect(rig.service.send(address, part)).rejects.toMatchObject({ trouble: 'uncertain' });
      expect(rig.server.sendTimesMs).toHaveLength(1);
      for (let index = 0; index < 5; index++) await rig.answer('later');
      const [{ id }] = rig.server.replies();
      expect(await rig.service.recover(address, part, Date.now())).toEqual(
        canReadBack ? { found: 'delivered', id } : { found: 'unknown' },
      );
      expect(rig.server.replies().filter(({ text }) => text === 'once')).toHaveLength(1);
    });

    test('two hours on, tells a part that arrived from one with the same words that did not', async () => {
      rig.server.clockOffsetMs = -7_200_000;
      const address = await rig.receive('q');
      const [[arrived], [lost]] = [rig.parts('same'), rig.parts('same')];
      const id = await rig.service.send(address, arrived);
      rig.server.clockOffsetMs = 0;
      const found = [
        await rig.service.recover(address, arrived, Date.now() - 7_200_000),
        await rig.service.recover(address, lost, Date.now() - 7_200_000),
      ];
      expect(found).toEqual(
        canReadBack ? [{ found: 'delivered', id }, { found: 'absent' }] : [{ found: 'unknown' }, { found: 'unknown' }],
      );
      expect(rig.server.replies()).toHaveLength(1);
    });

    test('knows that a service which refuses the connection took nothing', async () => {
      const address = await rig.receive('q');
      await rig.server.down();
      await rig.ended;
      // The first try may still find a kept connection, and rightly be unsure.
      await until(() => rig.service.send(address, rig.parts('a')[0]).catch(({ trouble }) => trouble === 'unavailable'));
    });

    test('reacts, also twice', async () => {
      const message = await rig.receive('q');
      await rig.service.react(message, message.id);
      await rig.service.react(message, message.id);
      expect([...rig.server.reactions]).toEqual([message.id]);
    });
  });

  test('lets no secret into an error or onto the console', async () => {
    const spies = (['log', 'info', 'warn', 'error', 'debug'] as const).map((level) => jest.spyOn(console, level));
    const message = await rig.receive({ image: await picture('red') });
    const failures = () =>
      Promise.all(
        [
          rig.connect(),
          rig.service.send(message, rig.parts('a')[0]),
          rig.service.read(message, message.id),
          rig.service.download(message.images[0]),
        ].map((call) =>
          call.then(
            () => 'succeeded',
            (error) => error,
          ),
        ),
      );
    rig.server.revoke();
    await rig.ended;
    const errors = [...(await failures()), ...(await failures())];
    expect(errors[5]).toMatchObject({ trouble: 'unavailable' });
    await rig.server.down();
    errors.push(...(await failures()));
    expect(errors.map(({ name }) => name)).toEqual(Array(12).fill('ChatError'));
    expect(inspect(errors, { depth: null, showHidden: true })).not.toContain('s3cret');
    expect(spies.flatMap((spy) => spy.mock.calls)).toEqual([]);
    jest.restoreAllMocks();
  });
});
