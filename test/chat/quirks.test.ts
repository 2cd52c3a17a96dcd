import { execFileSync } from 'node:child_process';
import { Telegram } from '../../activities/sources/chat/services/telegram/service';
import { packageFile } from '../../contract/home';
import { AdapterRig } from './adapter-rig';
import { startChatServer } from './servers';
import type { LarkServer } from './servers/lark-server';
import type { SlackServer } from './servers/slack-server';
import type { TelegramServer } from './servers/telegram-server';
import { picture } from './picture';
import { until } from '../support/until';

test('the host loads an SDK only for a source of its type', () => {
  const program = `
    const loaded = () => ['@larksuiteoapi', '@slack', 'grammy'].filter((name) =>
      Object.keys(require.cache).some((file) => file.includes('node_modules/' + name + '/')));
    require('./worker/host');
    const before = loaded();
    require('./activities/sources/chat/services/open-service')
      .openService({ type: 'telegram', url: 'http://127.0.0.1' }, { secret: () => '1:a', silenceMs: 1 })
      .then(() => console.log(JSON.stringify([before, loaded()])));`;
  const printed = execFileSync(process.execPath, ['-e', program], { cwd: packageFile('dist'), encoding: 'utf8' });
  expect(JSON.parse(printed)).toEqual([[], ['grammy']]);
});

describe('Lark', () => {
  let rig: AdapterRig<LarkServer>;
  beforeEach(async () => void (rig = await AdapterRig.start('lark')));
  afterEach(() => rig.close());

  test('reads rich text with a title, a link, code and other people', async () => {
    const content = [
      [
        { tag: 'at', user_id: '@_user_1' },
        { tag: 'text', text: ' ask ' },
        { tag: 'at', user_id: '@_user_10' },
      ],
      [],
      [{ tag: 'a', text: 'docs', href: 'https://example.test' }],
      [{ tag: 'code_block', language: 'PYTHON', text: '  x = 1\n' }],
    ];
    const mentions = [
      { key: '@_user_1', id: { open_id: 'ou_bot' }, name: 'Keeper' },
      { key: '@_user_10', id: { open_id: 'ou_x' }, name: 'Ops' },
    ];
    rig.server.push('om_1', 'im.message.receive_v1', {
      sender: { sender_id: { open_id: 'ou_1' }, sender_type: 'user' },
      message: {
        message_id: 'om_1',
        create_time: '1',
        chat_id: 'oc_1',
        chat_type: 'group',
        message_type: 'post',
        mentions,
        content: JSON.stringify({ title: 'Title', content }),
      },
    });
    expect((await until(() => rig.messages()[0])).text).toBe(
      'Title\nask @Ops\n\n[docs](https://example.test)\n```python\n  x = 1\n```',
    );
  });

  test('sees a recall that comes as an error', async () => {
    const message = await rig.receive('q');
    rig.server.recalledReadsAs = 'error';
    rig.server.remove(message.id);
    expect(await rig.service.read(message, message.id)).toBe('deleted');
  });

  test.each([false, true])('finds a part whose repeated uuid is refused (plain: %s)', async (plain) => {
    const address = await rig.receive('q');
    const [part] = rig.parts('one\n\ntwo', plain);
    const id = await rig.service.send(address, part);
    rig.server.repeatedUuidGives = 'error';
    expect(await rig.service.recover(address, part, Date.now())).toEqual({ found: 'delivered', id });
  });

  test('catches up on a chat with a thread that the bot may not read', async () => {
    const root = await rig.receive({ text: 'root', group: 1 });
    await rig.receive({ text: 'hidden', group: 1, thread: root.id });
    rig.server.intercept = ({ url, json }) =>
      url.searchParams.get('container_id_type') === 'thread' && (json({ code: 230073, msg: 'invisible' }, 400), true);
    expect(await rig.service.history(root, 0)).toMatchObject([{ text: 'root' }]);
  });

  test('lists its chats through a rate limit on a later page', async () => {
    for (const group of [1, 2, 3, 4, 5]) rig.server.post({ group, missed: true });
    rig.server.intercept = ({ url, json }) => {
      if (!url.searchParams.has('page_token')) return false;
      rig.server.intercept = undefined;
      return (json({ code: 99991400 }, 429, { 'x-ogw-ratelimit-reset': '0' }), true);
    };
    expect(await rig.service.chats()).toHaveLength(5);
  });

  test('tries a download again when Lark says to', async () => {
    const { images } = await rig.receive({ image: await picture('red') });
    rig.server.intercept = ({ json }) => (json({ code: 234019, msg: 'scope CheckAppTenant fail.' }, 400), true);
    await expect(rig.service.download(images[0])).rejects.toMatchObject({ passing: true });
  });

  test('fetches a new token when the one it has is refused early', async () => {
    const message = await rig.receive('q');
    rig.server.expireTokens();
    await expect(rig.service.read(message, message.id)).rejects.toMatchObject({ trouble: 'unavailable' });
    expect(await rig.service.read(message, message.id)).toMatchObject({ text: 'q' });
  });
});

describe('Slack', () => {
  let rig: AdapterRig<SlackServer>;
  beforeEach(async () => void (rig = await AdapterRig.start('slack')));
  afterEach(() => rig.close());

  test('writes links and mentions as they were typed', async () => {
    const text =
      '<http://a.test|a.test> <mailto:b@c.test|b@c.test> <https://d.test/?e=1&amp;f|docs> <#C1|ops> <@U2> <!here>';
    rig.server.push('1.0', { type: 'message', channel: 'D1', user: 'U1', ts: '1.0', text });
    expect((await until(() => rig.messages()[0])).text).toBe(
      'a.test b@c.test [docs](https://d.test/?e=1&f) #ops @U2 @here',
    );
  });

  test('ends a connection that Slack has disabled, or whose socket cannot be renewed', async () => {
    rig.server.askToReconnect('link_disabled');
    expect(await rig.ended).toBeUndefined();
    await rig.reconnect();
    rig.server.intercept = ({ json }) => (json({ ok: false, error: 'invalid_auth' }), true);
    rig.server.askToReconnect('warning');
    expect(await rig.ended).toMatchObject({ trouble: 'unavailable' });
    await until(() => rig.server.openSockets === 0);
  });

  test('does not fetch a file from another server', async () => {
    const other = await startChatServer('slack');
    const id = other.post({ image: await picture('red') });
    await expect(
      rig.service.download({ key: 'F1', location: `${other.url}/files-pri/${id}/file` }),
    ).rejects.toMatchObject({ trouble: 'refused' });
    expect(other.downloads).toEqual([]);
    await other.down();
  });

  test('does not take a call of the API for a file', async () => {
    const location = `${rig.server.url}/api/auth.test`;
    await expect(rig.service.download({ key: 'F1', location })).rejects.toMatchObject({ trouble: 'refused' });
  });

  test('asks what a file in a shared channel is, and sees no edit once Slack describes it', async () => {
    rig.server.sharesChannels = true;
    const image = await picture('red');
    const message = await rig.receive({ image, file: { name: 'a.log', bytes: Buffer.from('a') } });
    const { images, files } = await rig.service.complete(message);
    expect([images.length, files]).toMatchObject([1, [{ name: 'a.log' }]]);
    expect(Buffer.from(await rig.service.download(images[0]))).toEqual(image);
    rig.server.sharesChannels = false;
    expect(await rig.service.read(message, message.id)).toMatchObject({ digest: message.digest });
  });

  test("reads a history that has another app's metadata", async () => {
    const messages = [
      {
        ts: '2.0',
        bot_id: 'B2',
        attachments: [{ fields: 7 }],
        blocks: [null],
        metadata: { event_type: 'theirs', event_payload: [] },
      },
      { ts: '1.0', user: 'U1', text: 'mine' },
    ];
    rig.server.intercept = ({ json }) => (json({ ok: true, messages }), true);
    expect(await rig.service.history({ chat: 'D1', thread: null, direct: true }, 0)).toMatchObject([{ text: 'mine' }]);
  });

  test('lists its chats through a rate limit on a later page', async () => {
    for (const group of [1, 2, 3, 4, 5]) rig.server.post({ group, missed: true });
    rig.server.intercept = ({ body, json }) => {
      if (!body.includes('cursor=')) return false;
      rig.server.intercept = undefined;
      return (json({ ok: false, error: 'ratelimited' }, 429, { 'retry-after': '0' }), true);
    };
    expect(await rig.service.chats()).toHaveLength(5);
  });

  test.each([
    [{ error: 'service_unavailable' }, 'uncertain', 'service_unavailable'],
    [{ error: 'accesslimited' }, 'unavailable', 'accesslimited'],
    [{ error: 'missing_scope', needed: 'chat:write' }, 'denied', 'missing_scope (chat:write)'],
  ])('takes %j as %s', async (answer, trouble, words) => {
    const address = await rig.receive('q');
    rig.server.intercept = ({ json }) => (json({ ok: false, ...answer }), true);
    await expect(rig.service.send(address, rig.parts('a')[0])).rejects.toMatchObject({
      trouble,
      message: `Slack chat.postMessage: ${words}`,
    });
  });
});

describe('Telegram', () => {
  let rig: AdapterRig<TelegramServer>;
  beforeEach(async () => void (rig = await AdapterRig.start('telegram')));
  afterEach(() => rig.close());

  test('puts back what the client turned into formatting, and ignores news of the chat', async () => {
    const message = { message_id: 1, date: 1, chat: { id: 1, type: 'private' }, from: { id: 1, is_bot: false } };
    const entities = [
      { type: 'code', offset: 3, length: 2 },
      { type: 'text_link', offset: 6, length: 4, url: 'https://example.test' },
      { type: 'pre', offset: 11, length: 3, language: 'sh' },
    ];
    rig.server.push('0', { message: { ...message, message_id: 0, pinned_message: {} } });
    rig.server.push('1', { message: { ...message, text: '😀 ls docs\n  x', entities } });
    expect((await until(() => rig.messages()[0])).text).toBe('😀 `ls` [docs](https://example.test)\n```sh\n  x\n```');
  });

  test('in a group, takes its own commands and replies to itself', async () => {
    expect(await rig.receive({ group: 1, text: '/stop@Keeper_bot #3' })).toMatchObject({
      text: '/stop #3',
      addressed: true,
    });
    expect(await rig.receive({ group: 1, text: '/stop@other_bot' })).toMatchObject({ addressed: false });
    expect(await rig.receive({ group: 1, text: '/resend' })).toMatchObject({ addressed: true });
    const [{ id }] = await rig.answer('hello');
    expect(await rig.receive({ group: 1, text: 'thanks', replyTo: id })).toMatchObject({ addressed: true });
  });

  test('tries a download again when the file is unavailable for now', async () => {
    const { images } = await rig.receive({ image: await picture('red') });
    const description = 'Bad Request: wrong file_id or the file is temporarily unavailable';
    rig.server.intercept = ({ url, json }) =>
      url.pathname.endsWith('/getFile') && (json({ ok: false, error_code: 400, description }, 400), true);
    await expect(rig.service.download(images[0])).rejects.toMatchObject({ passing: true });
  });

  test('knows that a message whose TLS handshake failed was not taken', async () => {
    const address = await rig.receive('q');
    const url = rig.server.url.replace('http', 'https');
    const service = new Telegram({ url, token: rig.server.secrets.TELEGRAM_TOKEN, silenceMs: 10_000 });
    await expect(service.send(address, rig.parts('a')[0])).rejects.toMatchObject({ trouble: 'unavailable' });
  });

  test('drops its offset once it is used, since ids may start again lower', async () => {
    await rig.close();
    rig = await AdapterRig.start('telegram', 1000);
    const { id } = await rig.receive('before');
    await until(() => rig.server.acknowledged.has(id));
    await until(() => rig.server.lastOffset === 0);
    rig.server.nextUpdateId = 7;
    await rig.receive('after');
  });
});
