import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { WebClient } from '@slack/web-api';
import { parseMarkdown } from '../../activities/sources/chat/outbound/markup/parse';
import { Slack } from '../../activities/sources/chat/services/slack/service';
import type { ChatMessage } from '../../activities/sources/chat/service';
import { picture } from './picture';

// The emulator is an ES module, so it gets a process of its own. It ends with its stdin.
const EMULATOR = `
  import { createServer } from 'node:net';
  import { createEmulator } from 'emulate';
  const probe = createServer();
  await new Promise((resolve) => probe.listen(0, '127.0.0.1', resolve));
  const { port } = probe.address();
  await new Promise((resolve) => probe.close(resolve));
  const seed = {
    slack: { users: [{ name: 'person' }, { name: 'keeper' }], channels: [{ name: 'work' }] },
    tokens: { 'xoxp-person': { login: 'person' }, 'xoxb-keeper': { login: 'keeper' } },
  };
  const { url } = await createEmulator({ service: 'slack', port, seed, baseUrl: 'http://127.0.0.1:' + port });
  console.log(url);
  process.stdin.on('end', () => process.exit()).resume();`;

let emulator: ChildProcess;
let slack: Slack;
let person: WebClient;
let bot: string;
let channel: { chat: string; thread: null; direct: false };

beforeAll(async () => {
  emulator = spawn(process.execPath, ['--input-type=module', '-e', EMULATOR], { stdio: ['pipe', 'pipe', 'inherit'] });
  const url = String(await once(emulator.stdout!, 'data')).trim();
  const client = (token: string) => new WebClient(token, { slackApiUrl: `${url}/api/`, retryConfig: { retries: 0 } });
  slack = new Slack({ url, botToken: 'xoxb-keeper', appToken: 'xapp-unused', silenceMs: 10_000 });
  person = client('xoxp-person');
  bot = (await client('xoxb-keeper').auth.test()).user_id!;
  const { channels } = await person.conversations.list();
  channel = { chat: channels!.find(({ name }) => name === 'work')!.id!, thread: null, direct: false };
});

afterAll(async () => {
  emulator.stdin!.end();
  await once(emulator, 'exit');
});

const ask = async (text: string) =>
  (await person.chat.postMessage({ channel: channel.chat, text: `<@${bot}> ${text}` })).ts!;

test('reads a message, then its edit, then its deletion', async () => {
  const ts = await ask('a &lt; b');
  const message = (await slack.read(channel, ts)) as ChatMessage;
  expect(message).toMatchObject({ id: ts, text: 'a < b', addressed: true });
  expect(await slack.history(channel, Date.now() - 60_000)).toContainEqual(message);
  await slack.react(channel, ts);
  await slack.react(channel, ts);

  await person.chat.update({ channel: channel.chat, ts, text: 'other' });
  expect(((await slack.read(channel, ts)) as ChatMessage).digest).not.toBe(message.digest);
  await person.chat.delete({ channel: channel.chat, ts });
  expect(await slack.read(channel, ts)).toBe('deleted');
});

test('answers in a thread and finds that part again by its metadata', async () => {
  const ts = await ask('go');
  const address = { ...channel, thread: ts, replyTo: ts };
  const part = { key: 'one', plain: false, blocks: parseMarkdown('**Done** <!channel>') };
  expect(await slack.recover(address, part, Date.now())).toEqual({ found: 'absent' });
  const id = await slack.send(address, part);
  expect(await slack.recover(address, part, Date.now())).toEqual({ found: 'delivered', id });
  const { messages } = await person.conversations.replies({ channel: channel.chat, ts });
  expect(messages![1]).toMatchObject({ text: 'Done &lt;!channel&gt;', blocks: [{ type: 'rich_text' }] });
  expect(await slack.read(address, ts)).toMatchObject({ text: 'go', thread: null });
});

test('downloads an uploaded image', async () => {
  const file = await picture('green');
  await person.filesUploadV2({ channel_id: channel.chat, file, filename: 'green.png', initial_comment: 'look' });
  const message = (await slack.history(channel, Date.now() - 60_000)).find(({ text }) => text === 'look');
  expect(Buffer.from(await slack.download(message!.images[0]))).toEqual(file);
});

test('names a channel that it cannot see', async () => {
  await expect(slack.read({ ...channel, chat: 'CNONE' }, '1.0')).rejects.toMatchObject({ trouble: 'denied' });
});
