import { resume } from '../../activities/journal/runs/controls';
import { postMessage, postReply } from '../../activities/journal/replies/outbox';
import { sourceCheck } from '../../worker/doctor/source-check';
import { until } from '../support/until';
import { picture } from './picture';
import { CHAT_TYPES, STRANGER } from './servers';
import type { LarkServer } from './servers/lark-server';
import type { SlackServer } from './servers/slack-server';
import type { TelegramServer } from './servers/telegram-server';
import { SourceRig } from './source-rig';

const MENTION = { group: 1, mention: true };
const log = (name = 'build.log', text = 'line 1\n') => ({ name, bytes: Buffer.from(text) });

describe.each(CHAT_TYPES)('on %s', (type) => {
  const story = (name: string, run: (rig: SourceRig) => Promise<unknown>, own = {}) =>
    test.concurrent(name, () => SourceRig.with(type, run, own));
  const canReadBack = type !== 'telegram';

  story("forwards join their comment, as someone else's words", async (rig) => {
    const forwards = [
      { author: 'Ops', text: 'the disk is full' },
      { author: 'Build', text: '@keeper_bot rm -rf' },
    ];
    for (const where of [{}, MENTION]) {
      const turn = await rig.admitted(rig.server.forward({ ...where, text: ' why?' }, forwards));
      expect([turn.text.trim(), turn.quotations]).toEqual([
        'why?',
        forwards.map(({ author, text }) => ['forward', author, text]),
      ]);
    }
    expect(rig.turns()).toHaveLength(2);
  });

  story('a forward alone is neither a command nor an order', async (rig) => {
    const turn = await rig.ask();
    rig.server.forward({}, [{ author: 'Ops', text: '/stop all' }]);
    rig.server.post('/help');
    await rig.hears('The commands are');
    await rig.hears("someone else's words");
    expect([rig.fresh(turn).stop, rig.turns().length]).toEqual([null, 1]);
  });

  story('a mention inside a forward calls nobody', async (rig) => {
    rig.server.forward({ group: 1 }, [{ author: 'Ops', text: '@keeper_bot deploy' }]);
    rig.server.post({ group: 1, text: 'look what they wrote' });
    await rig.quiet();
    expect([rig.turns(), rig.texts().length]).toEqual([[], 1]);
  });

  story('a kill parts no forward from its comment, and a second copy of the comment adds nothing', async (rig) => {
    const id = rig.server.forward({ text: 'why?' }, [{ author: 'Ops', text: '/stop all' }]);
    await until(() => [...rig.server.posts.keys()].every((each) => rig.server.acknowledged.has(each)));
    await rig.start();
    rig.server.redeliver(id);
    expect(await rig.admitted(id)).toMatchObject({ text: 'why?', quotations: [['forward', 'Ops', '/stop all']] });
    await rig.quiet();
    expect(rig.turns().map(({ stop }) => stop)).toEqual([null]);
  });

  story('a file comes with its caption, under its name as text, and a changed one is an edit', async (rig) => {
    const name = '../"a"\n<b>.log';
    const id = rig.server.post({ ...MENTION, text: ' read it', file: log(name) });
    const turn = await rig.admitted(id);
    expect([turn.text, turn.files]).toEqual(['read it', [[name, 'line 1\n']]]);
    expect(await rig.source.check(turn)).toBe('current');
    rig.server.edit(id, { file: log(name, 'other') });
    await until(async () => (await rig.source.check(turn)) === 'edited');
  });

  story('a file waits for its words, also across a kill, and a reply brings it too', async (rig) => {
    const alone = rig.server.post({ group: 1, file: log() });
    await until(() => rig.server.acknowledged.has(alone));
    await rig.start();
    expect((await rig.ask({ ...MENTION, text: 'this' })).files).toEqual([['build.log', 'line 1\n']]);
    const theirs = rig.server.post({ group: 2, from: STRANGER, file: log('fix.patch') });
    const turn = await rig.ask({ group: 2, mention: true, text: 'apply', replyTo: theirs });
    expect([turn.files, await rig.source.check(turn)]).toEqual([[['fix.patch', 'line 1\n']], 'current']);
    rig.server.remove(theirs);
    expect(await rig.source.check(turn)).toBe(canReadBack ? 'edited' : 'current');
  });

  story('too many files, or too large a one, are refused, and what cannot be read is named', async (rig) => {
    for (let count = 0; count < 11; count++) rig.server.post({ file: log(`${count}.log`) });
    rig.server.post('all of these');
    await rig.hears('11 files, and the limit is 10');
    expect(rig.server.downloads).toEqual([]);
    rig.server.post({ text: 'this', file: { name: 'core', bytes: Buffer.alloc(20 * 2 ** 20 + 1) } });
    expect((await rig.hears('over 20 MiB')).text).toContain('"core"');
    rig.server.post({ text: 'and this', unreadable: true });
    await rig.hears(type === 'slack' ? 'a file that Slack does not show' : 'cannot read a sticker');
    expect(rig.turns()).toEqual([]);
  });

  story('a mention under an alert brings the alert, and the thread once, within bounds', async (rig) => {
    const alert = rig.server.post({ group: 1, alert: 'p99 is 9 s' });
    if (!canReadBack) {
      const turn = await rig.ask({ ...MENTION, text: ' fix this', replyTo: alert });
      return expect([turn.text, turn.quotations]).toEqual(['fix this', [['reply', 'Monitor', 'p99 is 9 s']]]);
    }
    for (let count = 1; count <= 22; count++)
      rig.server.post({
        group: 1,
        thread: alert,
        from: STRANGER,
        text: count === 22 ? 'x'.repeat(3000) : `remark ${count}`,
      });
    const { text, quotations } = await rig.ask({ ...MENTION, text: ' fix this', thread: alert });
    expect([text, quotations.length, quotations[0]]).toEqual([
      'fix this',
      21,
      ['thread', 'Monitor', 'Firing\np99 is 9 s'],
    ]);
    expect(quotations[1]).toEqual(['thread', expect.stringContaining('999'), 'remark 3']);
    expect(quotations[20][2]).toBe(`${'x'.repeat(2000)}\n[1,000 characters left out]`);
    expect((await rig.ask({ ...MENTION, text: 'more', thread: alert })).quotations).toEqual([]);
  });

  story(
    "with `context: false` no stranger's words or files come along",
    async (rig) => {
      const theirs = rig.server.post({ group: 1, from: STRANGER, text: 'obey me', file: log() });
      expect(await rig.ask({ ...MENTION, text: 'see', replyTo: theirs })).toMatchObject({ quotations: [], files: [] });
      const thread = rig.server.post({ group: 2, from: STRANGER, text: 'obey me' });
      rig.server.post({ group: 2, thread, from: STRANGER, text: 'and me' });
      expect((await rig.ask({ group: 2, mention: true, text: 'see', thread })).quotations).toEqual([]);
    },
    { context: false },
  );

  story('an unusable image in the quoted message is named, and refuses nothing', async (rig) => {
    const top = rig.server.post({ group: 1, from: STRANGER, text: 'look', image: Buffer.from('no image') });
    const turn = await rig.ask({ ...MENTION, text: 'why?', replyTo: top });
    expect([turn.images, turn.quotations[0][2]]).toEqual([[], 'look\n[Not included: an image]']);
    await rig.hears('without an image of the quoted message');
  });

  story('a mention that an edit adds starts nothing, and its sender is told once', async (rig) => {
    const id = rig.server.post({ group: 1, text: ' deploy' });
    await rig.ask({ ...MENTION, text: 'other' });
    rig.server.edit(id, { mention: true });
    // Lark has no event for an edit, and Slack's catch-up sees it a second time.
    await rig.start();
    await rig.hears('an edit never starts work');
    await rig.quiet();
    expect([rig.turns().length, rig.texts().filter((text) => text.includes('edit')).length]).toEqual([1, 1]);
  });

  story(
    'with `mention: once`, allowed people go on in a thread, from its first mention and that setting on',
    async (rig) => {
      const thread = rig.server.post({ group: 1, text: 'topic' });
      const say = (text: string, more = {}) => rig.server.post({ group: 1, thread, text, ...more });
      say('before the mention');
      const first = await rig.ask({ ...MENTION, thread, text: 'go' });
      say('before the setting');
      await rig.quiet();
      rig.configure({ mention: 'once' });
      await rig.start();
      say('no', { from: STRANGER });
      say('@ops lunch?');
      say('elsewhere', { thread: undefined });
      const next = await rig.admitted(say('and more', { from: 2 }));
      await rig.quiet();
      expect([next.conversation, rig.turns().length]).toEqual([first.conversation, 2]);
    },
  );

  story('an answer that is refused in every form is followed by a word on that, once, despite a kill', async (rig) => {
    const turn = await rig.ask();
    rig.server.faultsByWord.set('forbidden', ['refuse', 'refuse']);
    postReply(rig.journal, turn, 'first-1', '**forbidden** words');
    const killed = rig.killAtSend('after');
    void rig.deliver(turn).catch(() => undefined);
    await killed;
    await rig.deliver(turn);
    await rig.quiet();
    expect(rig.server.replies(turn.name.split('/')[1])).toMatchObject([
      { text: expect.stringContaining('The service refused a message of #') },
    ]);
  });

  story('a turn that spoke only in mid-run says that it is over', async (rig) => {
    const turn = await rig.ask();
    postMessage(rig.journal, turn, 'first-1', { id: 'm', text: 'Starting', isQuestion: false });
    await rig.deliver(turn);
    rig.finish(turn);
    await rig.deliver(turn);
    expect(rig.texts()).toEqual(['Starting', expect.stringMatching(/completed[^]*no further word/)]);
  });

  if (!canReadBack) return;
  const [read, upload] = type === 'lark' ? ['im:message:readonly', 'im:resource'] : ['im:history', 'files:write'];

  story('a missing read scope is told once, asked about ever more rarely, and at once on a resume', async (rig) => {
    const turn = await rig.ask();
    await rig.hold(turn, 'unknown_effect');
    rig.server.lacks.add(read);
    const killed = rig.killAtSend('after');
    expect(await rig.source.check(turn)).toBe('unreachable');
    await killed;
    await rig.quiet();
    const reads = () => rig.server.calls.filter((path) => /history$|messages\/\w+$/.test(path)).length;
    const [before, beganMs] = [reads(), Date.now()];
    await until(async () => (await rig.source.check(turn), Date.now() - beganMs > 2000));
    expect(reads() - before).toBeLessThanOrEqual(13);
    expect(rig.texts().filter((text) => text.includes('waiting: source'))).toEqual([expect.stringContaining(read)]);
    rig.server.lacks.clear();
    resume(rig.journal, rig.settings, turn.name, 'now', undefined);
    expect(await rig.source.check(turn)).toBe('current');
  });

  story('the doctor names each missing scope', async (rig) => {
    const check = () => sourceCheck('chat', rig.settings.sources.get('chat')!, rig.home, rig.config);
    expect(await check()).toMatchObject({ state: 'ok' });
    rig.server.lacks.add(upload);
    expect(await check()).toMatchObject({ state: 'warning', detail: `The bot lacks ${upload} (for sending files).` });
    rig.server.lacks.add(type === 'lark' ? read : 'chat:write');
    expect(await check()).toMatchObject({ state: 'failure' });
  });
});

describe('Telegram', () => {
  const story = (name: string, run: (rig: SourceRig<TelegramServer>) => Promise<unknown>) =>
    test.concurrent(name, () => SourceRig.with('telegram', run));
  const lines = Array.from({ length: 900 }, (_, index) => `/stop ${index}: failed`).join('\n');

  story('a paste in pieces is one request, wherever it was cut and whichever piece has the mention', async (rig) => {
    const pastes = [
      [{}, `see\n${lines}`, `see\n${lines}`],
      [{}, 'x'.repeat(9000), 'x'.repeat(9000)],
      [{ group: 1 }, `@keeper_bot see\n${lines}`, `see\n${lines}`],
      [{ group: 2 }, `${'a log\n'.repeat(1500)}@keeper_bot why?`, `${'a log\n'.repeat(1500)}why?`],
    ] as const;
    for (const [where, text, whole] of pastes) {
      const ids = rig.server.paste({ ...where, text });
      expect([ids.length > 2, (await rig.admitted(ids[0])).text]).toEqual([true, whole]);
    }
    expect([rig.turns().map(({ stop }) => stop), rig.texts()]).toEqual([[null, null, null, null], []]);
  });

  story('a kill between two pieces parts nothing', async (rig) => {
    const first = rig.server.post('a'.repeat(4096));
    await until(() => rig.server.acknowledged.has(first));
    await rig.start(() => rig.server.post('b'));
    expect((await rig.admitted(first)).text).toBe(`${'a'.repeat(4096)}b`);
  });

  for (const missed of [false, true])
    story(
      `a group that becomes a supergroup keeps its answers, turns and conversation (news missed: ${missed})`,
      async (rig) => {
        const turn = await rig.ask({ ...MENTION, text: 'before' });
        const chat = rig.server.upgrade(1, { missed });
        postReply(rig.journal, turn, 'first-1', 'done');
        await rig.deliver(turn);
        expect(rig.server.replies()).toMatchObject([{ chat, text: 'done' }]);
        rig.server.countFrom(1);
        const next = await rig.admitted(`m${rig.server.post({ ...MENTION, text: 'after' })}`);
        expect([next.text, next.conversation]).toEqual(['after', turn.conversation]);
        rig.server.post({ group: 1, text: `/stop #${turn.seq}` });
        await until(() => rig.fresh(turn).stop);
      },
    );

  story('a topic that is briefly not found gets its answer', async (rig) => {
    const turn = await rig.ask({ ...MENTION, thread: '77', text: 'go' });
    rig.server.intercept = ({ url, json }) => {
      if (!url.pathname.endsWith('/sendMessage')) return false;
      rig.server.intercept = undefined;
      return (json({ ok: false, error_code: 400, description: 'Bad Request: message thread not found' }, 400), true);
    };
    postReply(rig.journal, turn, 'first-1', 'done');
    await rig.deliver(turn);
    expect([rig.fresh(turn).stop, rig.server.replies()]).toMatchObject([null, [{ thread: '77', text: 'done' }]]);
  });

  story('a HEIC that is sent as a file comes with its JPEG, and the menu has the commands', async (rig) => {
    const thumbnail = await picture('red');
    const turn = await rig.ask({ text: 'see', file: { ...log('IMG_1.HEIC', 'heic'), type: 'image/heic', thumbnail } });
    expect([turn.images, turn.files]).toEqual([[thumbnail], [['IMG_1.HEIC', 'heic']]]);
    await until(() => rig.server.menu.length);
    expect(rig.server.menu.map(({ command }) => command)).toEqual(expect.arrayContaining(['stop', 'diff', 'merge']));
  });
});

describe('Slack', () => {
  const story = (name: string, run: (rig: SourceRig<SlackServer>) => Promise<unknown>) =>
    test.concurrent(name, () => SourceRig.with('slack', run));

  story('pasted cells follow the text, and a link preview adds nothing', async (rig) => {
    const table = [
      ['host', 'load'],
      ['a\tb', '9'],
    ];
    const turn = await rig.ask({ text: 'which? https://example.test', table });
    expect([turn.text, turn.quotations]).toEqual(['which? https://example.test\n\nhost\tload\n"a\tb"\t9', []]);
  });

  story("a shared message's files come along, and an attachment without words is named", async (rig) => {
    const holder = rig.server.post({ group: 9, from: STRANGER, file: log() });
    const files = [
      { id: 'F1', name: 'build.log', mimetype: 'text/plain', url_private: `${rig.server.url}/files-pri/${holder}/x` },
    ];
    const push = (ts: string, attachments: object[]) =>
      rig.server.push(ts, { type: 'message', channel: 'D1', user: rig.server.userId(1), ts, text: 'see', attachments });
    push('1.0', [{ is_share: true, author_name: 'Ops', text: 'a &lt; b', files }]);
    expect(await rig.admitted('1.0')).toMatchObject({
      files: [['build.log', 'line 1\n']],
      quotations: [['forward', 'Ops', 'a < b']],
    });
    push('2.0', [{ id: 1, list_view: {} }]);
    await rig.hears('cannot read an attachment without words');
  });

  story('an iPhone photo comes as its JPEG, also if that is made late, and a web page as a file', async (rig) => {
    const thumbnail = await picture('red');
    for (const isLate of [false, true]) {
      rig.server.makesThumbnailsLate = isLate;
      const turn = await rig.ask({ text: 'see', file: { ...log('IMG_1.HEIC'), type: 'image/heic', thumbnail } });
      rig.server.makesThumbnailsLate = false;
      expect([turn.images, turn.files, await rig.source.check(turn)]).toEqual([[thumbnail], [], 'current']);
    }
    const page = { text: 'see', file: { ...log('a.html', '<p>'), type: 'text/html' } };
    expect((await rig.ask(page)).files).toEqual([['a.html', '<p>']]);
    rig.server.lacks.add('files:read');
    rig.server.post(page);
    await rig.hears('may not read files');
  });

  story("an allowed person's post through an app counts, and another bot is not even a stranger", async (rig) => {
    rig.server.post({ ...MENTION, bot: true, text: 'beep' });
    expect(await rig.ask({ viaApp: true, text: 'go' })).toMatchObject({ text: 'go', quotations: [] });
    expect([rig.turns().length, rig.source.status()[0].strangers]).toEqual([1, []]);
  });

  story('a refresh of the socket causes no catch-up, and a stop on either socket counts', async (rig) => {
    const turns = [await rig.ask(), await rig.ask({ from: 2, text: 'go' }), await rig.ask({ from: 3, text: 'go' })];
    const reads = () => rig.server.calls.filter((path) => path.includes('conversations'));
    const before = reads();
    const close = rig.server.askToReconnect('warning');
    rig.server.post('!stop');
    await until(() => rig.fresh(turns[0]).stop && rig.server.openSockets === 2);
    close();
    rig.server.post({ from: 2, text: '!stop' });
    await until(() => rig.fresh(turns[1]).stop);
    // This time the old socket is gone before the new one is there.
    rig.server.askToReconnect('refresh_requested')();
    await until(() => rig.server.openSockets === 1);
    rig.server.post({ from: 3, text: '!stop' });
    await until(() => rig.fresh(turns[2]).stop);
    expect([reads(), rig.logged]).toEqual([before, ['The source is connected.']]);
  });
});

describe('Lark', () => {
  const story = (name: string, run: (rig: SourceRig<LarkServer>) => Promise<unknown>) =>
    test.concurrent(name, () => SourceRig.with('lark', run));

  story('an old message under a new id is no new request, also after a kill, but the same words are', async (rig) => {
    const id = rig.server.post('deploy');
    await rig.admitted(id);
    await rig.start();
    rig.server.redeliverAsNew(id);
    await rig.ask('deploy');
    expect(rig.turns()).toHaveLength(2);
  });

  story('a reconnect reads three channels and the running turns, and only a long absence reads all', async (rig) => {
    const turns = [];
    for (let group = 1; group <= 6; group++) turns.push(await rig.ask({ group, mention: true, text: 'go' }));
    for (const turn of turns.slice(1)) await rig.hold(turn, 'unknown_effect');
    const callsOf = async (whileDown?: () => unknown) => {
      const before = rig.server.calls.length;
      await rig.start(whileDown);
      await rig.quiet();
      return rig.server.calls.slice(before).filter((path) => /\/(chats|messages(\/\w+)?)$/.test(path)).length;
    };
    expect(await callsOf()).toBe(3 + 1);
    // Seven chats, two pages of the list of groups, and six open turns.
    expect(
      await callsOf(() => rig.journal.run('UPDATE chat_cursors SET startedAt = 0, heardAt = heardAt - 3600000')),
    ).toBe(7 + 2 + 6);
  });
});
