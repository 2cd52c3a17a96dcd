import { randomUUID } from 'node:crypto';
import type { WebSocket } from 'ws';
import {
  type Call,
  ChatServer,
  imagesOf,
  keyOf,
  page,
  type Post,
  type Posted,
  type Reply,
  type Upload,
} from './chat-server';

const BOT = 'UBOT';
const SCOPES = [
  ...['chat:write', 'files:read', 'files:write', 'reactions:write'],
  ...['im', 'channels', 'groups', 'mpim'].flatMap((kind) => [`${kind}:history`, `${kind}:read`]),
];

export class SlackServer extends ChatServer {
  readonly type = 'slack';
  /** With another workspace, so that a message names its files and no more. */
  sharesChannels = false;
  /** Whether the JPEGs of a photo are there by the time of its event. */
  makesThumbnailsLate = false;
  private readonly uploads = new Map<string, Upload>();
  private lastMicros = 0;
  private readonly unacknowledged = new Map<string, { id: string; event: object }>();

  get secrets() {
    return {
      SLACK_BOT_TOKEN: `xoxb-s3cret-${this.secretVersion}`,
      SLACK_APP_TOKEN: `xapp-s3cret-${this.secretVersion}`,
    };
  }

  userId(person: number) {
    return `UPERSON${person}`;
  }

  redeliver(id: string) {
    this.announce('posted', { ...this.message(id), missed: false, asRetry: true });
  }

  /** As Slack does every few hours. Returns a way to close the socket, which carries events until then. */
  askToReconnect(reason: 'warning' | 'refresh_requested' | 'link_disabled') {
    const peer = [...this.peers].at(-1)!;
    peer.send(JSON.stringify({ type: 'disconnect', reason }));
    return () => void (this.peers.delete(peer), peer.close());
  }

  get openSockets() {
    return this.peers.size;
  }

  protected announcePress(id: string, { id: ts, chat, thread }: Reply, value: unknown, from: number) {
    const actions = [{ type: 'button', action_id: value, value, action_ts: `1.${id.replace('press', '')}` }];
    const container = { type: 'message', message_ts: ts, channel_id: chat, thread_ts: thread ?? undefined };
    this.push(id, {
      type: 'block_actions',
      user: { id: this.userId(from) },
      channel: { id: chat },
      container,
      actions,
    });
  }

  protected refuse({ json }: Call) {
    json({ ok: false, error: 'msg_blocked' });
  }

  protected credentials() {
    return { botTokenEnv: 'SLACK_BOT_TOKEN', appTokenEnv: 'SLACK_APP_TOKEN' };
  }

  protected chatOf({ group, from }: Post) {
    return group ? `CGROUP${group}` : `DDIRECT${from}`;
  }

  protected newId() {
    this.lastMicros = Math.max(this.lastMicros + 1000, this.now() * 1000);
    return String(this.lastMicros).replace(/\d{6}$/, '.$&');
  }

  protected announce(change: string, message: Posted) {
    const where = { channel: message.chat, channel_type: message.group ? 'channel' : 'im' };
    const item = this.item(change === 'posted' ? { ...message, deleted: false } : message);
    const hidden = { type: 'message', hidden: true, ts: this.newId(), ...where };
    if (change === 'posted') {
      if (message.missed) return;
      // A mention comes twice to an app that subscribes to both kinds of event.
      if (message.group && message.mention)
        this.push(message.id, { ...item, type: 'app_mention', channel: message.chat }, message.asRetry);
      this.push(message.id, { ...item, ...where }, message.asRetry);
    } else if (change === 'edited' || item.latest_reply)
      this.push(message.id, { ...hidden, subtype: 'message_changed', message: item });
    else this.push(message.id, { ...hidden, subtype: 'message_deleted', deleted_ts: message.id });
  }

  /** Sends any event. One that finds no connection is lost, which is the worse of the two things said of Slack. */
  push(id: string, event: object, retry = false) {
    const [peer] = this.peers;
    if (!peer) return;
    const envelope_id = randomUUID();
    this.unacknowledged.set(envelope_id, { id, event });
    const isPress = 'actions' in event;
    const payload = isPress ? event : { type: 'event_callback', event_id: `Ev${id}`, event };
    peer.send(
      JSON.stringify({
        type: isPress ? 'interactive' : 'events_api',
        envelope_id,
        payload,
        accepts_response_payload: false,
        retry_attempt: retry ? 1 : 0,
        retry_reason: retry ? 'timeout' : '',
      }),
    );
  }

  protected override greet(peer: WebSocket) {
    peer.on('message', (data) => {
      const { envelope_id } = JSON.parse(String(data));
      const pending = this.unacknowledged.get(envelope_id);
      if (pending) this.acknowledged.add(pending.id);
      this.unacknowledged.delete(envelope_id);
    });
    peer.send(JSON.stringify({ type: 'hello', num_connections: this.peers.size }));
    const retries = [...this.unacknowledged.values()];
    this.unacknowledged.clear();
    for (const { id, event } of retries) this.push(id, event, true);
  }

  private item(message: Posted) {
    const { id, image, file, unreadable } = message;
    const replies = [
      ...[...this.posts.values()].filter((post) => (post.thread ?? post.replyTo) === id),
      ...this.sent.filter(({ thread }) => thread === id),
    ];
    const latest_reply = replies
      .map((reply) => reply.id)
      .sort()
      .at(-1);
    const base = {
      type: 'message',
      ts: id,
      thread_ts: message.thread ?? message.replyTo ?? (latest_reply && id),
      latest_reply,
    };
    if (message.deleted) return { ...base, subtype: 'tombstone', user: 'USLACKBOT', text: 'This message was deleted.' };
    const text = message.text
      .replaceAll('&', '&amp;')
      .replaceAll('<', '&lt;')
      .replaceAll('>', '&gt;')
      .replace(/https?:\/\/\S+/g, '<$&>');
    const files = this.filesOf(message, !this.makesThumbnailsLate).map((each) =>
      this.sharesChannels ? { id: each.id, mode: 'file_access', file_access: 'check_file_info' } : each,
    );
    const attachments = attachmentsOf(message);
    return {
      ...base,
      user: message.bot ? 'UOTHERBOT' : this.userId(message.from),
      text: (message.mention ? `<@${BOT}>` : '') + text,
      ...((message.bot || message.viaApp) && { bot_id: 'BOTHER', bot_profile: { name: 'Monitor' } }),
      ...(message.viaApp && {
        blocks: [
          { type: 'section', text: { type: 'mrkdwn', text } },
          { type: 'context', elements: [{ type: 'mrkdwn', text: '*Sent using* <@UAPP>' }] },
        ],
      }),
      ...(attachments.length > 0 && { attachments }),
      ...(message.edited && { edited: { user: this.userId(message.from), ts: id } }),
      ...((image || file) && { subtype: 'file_share', files }),
      ...(unreadable && { subtype: 'file_share', files: [{ id: `F${id}`, mode: 'hidden_by_limit' }] }),
    };
  }

  private filesOf(message: Posted, withThumbnails = true) {
    const { id, file } = message;
    const at = (key: string) => ({ id: `F${key}`, mode: 'hosted', url_private: `${this.url}/files-pri/${id}/${key}` });
    const images = [...imagesOf(message).keys()].map((key) => ({
      ...at(key),
      name: 'image.png',
      mimetype: 'image/png',
    }));
    if (!file) return images;
    const thumbnails = file.thumbnail && withThumbnails && { thumb_1024: at('thumbnail').url_private };
    return [
      ...images,
      {
        ...at(keyOf(id, file)),
        name: file.name,
        mimetype: file.type ?? 'text/plain',
        size: file.bytes.length,
        ...thumbnails,
      },
    ];
  }

  protected handle(call: Call) {
    const { url, json, request, response } = call;
    const method = url.pathname.replace('/api/', '');
    const args = Object.fromEntries(new URLSearchParams(call.body));
    const token = method === 'apps.connections.open' ? this.secrets.SLACK_APP_TOKEN : this.secrets.SLACK_BOT_TOKEN;
    const authorized = request.headers.authorization === `Bearer ${token}`;
    const fail = (error: string) => json({ ok: false, error });
    if (url.pathname.startsWith('/files-pri/')) {
      if (!authorized || this.lacks.has('files:read'))
        return void response.writeHead(200, { 'content-type': 'text/html' }).end('<html>Sign in</html>');
      const [, , id, key] = url.pathname.split('/');
      const { file } = this.message(id);
      const image = imagesOf(this.message(id)).get(key) ?? (key === 'thumbnail' ? file?.thumbnail : file?.bytes);
      if (this.message(id).deleted || !image) return void response.writeHead(404).end();
      this.downloads.push(id);
      return void response.writeHead(200, { 'content-type': file?.type ?? 'image/png' }).end(image);
    }
    if (url.pathname.startsWith('/upload/v1/')) {
      this.uploads.get(url.pathname.replace('/upload/v1/', ''))!.bytes = call.bytes;
      return void response.writeHead(200).end(`OK - ${call.bytes.length}`);
    }
    if (!authorized) return fail('token_revoked');
    const needed = /history|replies/.test(method)
      ? `${args.channel.startsWith('D') ? 'im' : 'channels'}:history`
      : /Upload/.test(method) && 'files:write';
    if (needed && this.lacks.has(needed)) return json({ ok: false, error: 'missing_scope', needed });
    const limit = () => json({ ok: false, error: 'ratelimited' }, 429, { 'retry-after': '2' });
    const paged = (name: string, all: object[]) => {
      const { items, next } = page(all, args.cursor);
      json({ ok: true, [name]: items, has_more: next !== '', response_metadata: { next_cursor: next } });
    };
    switch (method) {
      case 'auth.test':
        return json({ ok: true, user_id: BOT, bot_id: 'BBOT', team_id: 'T1' }, 200, {
          'x-oauth-scopes': SCOPES.filter((scope) => !this.lacks.has(scope)).join(),
        });
      case 'apps.connections.open':
        return json({ ok: true, url: `${this.url.replace('http', 'ws')}/link/?ticket=1` });
      case 'users.conversations':
        return paged(
          'channels',
          [...new Set([...this.posts.values()].map(({ chat }) => chat))].map((id) => ({ id })),
        );
      case 'conversations.history':
        return paged(
          'messages',
          this.messagesOf(args)
            .filter((item) => (item.thread_ts ?? item.ts) === item.ts && inRange(item.ts, args))
            .reverse(),
        );
      case 'conversations.replies': {
        const thread = this.messagesOf(args).filter((item) => (item.thread_ts ?? item.ts) === args.ts);
        // The first message of the thread comes whatever the range.
        return thread.length === 0
          ? fail('thread_not_found')
          : paged(
              'messages',
              thread.filter(({ ts }) => ts === args.ts || inRange(ts, args)),
            );
      }
      case 'files.info': {
        const file = [...this.posts.values()].flatMap((post) => this.filesOf(post)).find(({ id }) => id === args.file);
        return file ? json({ ok: true, file }) : fail('file_not_found');
      }
      case 'reactions.add':
        if (this.reactions.has(args.timestamp)) return fail('already_reacted');
        this.reactions.add(args.timestamp);
        return json({ ok: true });
      case 'chat.postMessage':
        return this.sending(call, limit, (refuseRich) => this.postMessage(call, args, refuseRich));
      case 'chat.update': {
        const reply = this.sent.find(({ id, chat }) => id === args.ts && chat === args.channel);
        if (!reply) return fail('message_not_found');
        this.change(reply, {
          text: decoded(args.text),
          buttons: buttonsOf(args),
          request: { ...reply.request, ...args },
        });
        return json({ ok: true, ts: args.ts });
      }
      case 'files.getUploadURLExternal': {
        if (!(Number(args.length) > 0)) return fail('invalid_arguments');
        const file_id = `FUP${this.uploads.size}`;
        this.uploads.set(file_id, { name: args.filename, bytes: Buffer.alloc(0) });
        return json({ ok: true, file_id, upload_url: `${this.url}/upload/v1/${file_id}` });
      }
      case 'files.completeUploadExternal':
        return this.sending(call, limit, () => {
          const [{ id }] = JSON.parse(args.files);
          const where = { id: this.newId(), chat: args.channel_id, thread: args.thread_ts ?? null, replyTo: null };
          const shown = {
            text: '',
            rich: false,
            mentions: false,
            buttons: [],
            earlier: [],
            file: this.uploads.get(id),
          };
          this.sent.push({ ...where, ...shown, atMs: this.now(), request: args });
          return () => json({ ok: true, files: [{ id }] });
        });
      default:
        return fail('unknown_method');
    }
  }

  private messagesOf({ channel, include_all_metadata }: Record<string, string>) {
    const people = [...this.posts.values()]
      .filter(({ chat }) => chat === channel)
      .map((message) => this.item(message))
      .filter((item) => item.subtype !== 'tombstone' || item.latest_reply);
    const ours = this.sent
      .filter(({ chat }) => chat === channel)
      .map(({ id, thread, request, file }) => {
        const { event_type, event_payload } = JSON.parse(String(request.metadata ?? '{}'));
        const metadata = { event_type, ...(include_all_metadata === 'true' && { event_payload }) };
        return {
          type: 'message',
          ts: id,
          thread_ts: thread ?? undefined,
          user: BOT,
          bot_id: 'BBOT',
          text: request.text,
          ...(file ? { files: [{ id: `F${id}`, name: file.name }] } : { metadata }),
        };
      });
    return [...people, ...ours].sort((a, b) => a.ts.localeCompare(b.ts));
  }

  private postMessage({ json }: Call, args: Record<string, string>, refuseRich: boolean) {
    const blocks = JSON.parse(args.blocks ?? '[]');
    const leaves = blocks
      .filter(({ type }) => type !== 'actions')
      .flatMap(({ elements }) => elements)
      .flatMap(({ elements }) => elements);
    const fail = (error: string) => () => json({ ok: false, error });
    if (!args.text) return fail('no_text');
    if (args.text.length > 4000) return fail('msg_too_long');
    if (blocks.length > 50 || leaves.some(({ text }) => text === '') || (refuseRich && args.blocks))
      return fail('invalid_blocks');
    const buttons = buttonsOf(args);
    if (buttons.some(({ label }) => label === '' || label.length > 75)) return fail('invalid_blocks');
    const text = decoded(args.text);
    const mentions =
      /<[!@]/.test(args.text) ||
      args.link_names === 'true' ||
      leaves.some(({ type }) => type !== 'text' && type !== 'link');
    const { channel, thread_ts } = args;
    const ts = this.newId();
    this.sent.push({
      id: ts,
      chat: channel,
      thread: thread_ts ?? null,
      replyTo: null,
      text,
      rich: blocks.length > 0,
      mentions,
      atMs: this.now(),
      request: args,
      buttons,
      earlier: [],
    });
    this.push(ts, { type: 'message', ts, thread_ts, channel, user: BOT, bot_id: 'BBOT', text: args.text });
    return () => json({ ok: true, channel, ts });
  }
}

function decoded(text: string) {
  return text.replaceAll('&lt;', '<').replaceAll('&gt;', '>').replaceAll('&amp;', '&');
}

function buttonsOf({ blocks = '[]' }: Record<string, string>) {
  return JSON.parse(blocks)
    .flatMap(({ type, elements }) => (type === 'actions' ? elements : []))
    .map(({ text, value }) => ({ label: text.text, data: value }));
}

function attachmentsOf({ text, forwards = [], table, alert }: Posted) {
  const cellOf = (cell: string, row: number) =>
    row > 0
      ? { type: 'raw_text', text: cell }
      : {
          type: 'rich_text',
          elements: [{ type: 'rich_text_section', elements: [{ type: 'text', text: cell, style: { bold: true } }] }],
        };
  const rows = table?.map((cells, row) => cells.map((cell) => cellOf(cell, row)));
  return [
    ...forwards.map(({ author, text }) => ({
      is_share: true,
      is_msg_unfurl: true,
      author_name: author,
      text,
      fallback: `[January 1st] ${author}: ${text}`,
      from_url: 'https://example.test/archives/C1/p1',
    })),
    ...(rows ? [{ fallback: '[no preview available]', blocks: [{ type: 'table', rows }] }] : []),
    ...(alert ? [{ color: 'danger', title: 'Firing', text: alert, fallback: 'Firing' }] : []),
    ...(text.match(/https?:\S+/g) ?? []).map((link) => ({ from_url: link, original_url: link, title: 'A preview' })),
  ];
}

function inRange(ts: string, { oldest = '0', latest = '9', inclusive }: Record<string, string>) {
  return (ts > oldest && ts < latest) || (inclusive === 'true' && (ts === oldest || ts === latest));
}
