import { randomUUID } from 'node:crypto';
import { marked } from 'marked';
import { parse } from 'protobufjs';
import type { WebSocket } from 'ws';
import {
  type Call,
  ChatServer,
  formOf,
  imagesOf,
  keyOf,
  page,
  type Post,
  type Posted,
  type Reply,
  type Upload,
} from './chat-server';

const Frame = parse(`
  syntax = "proto2";
  message Header { required string key = 1; required string value = 2; }
  message Frame {
    required uint64 SeqID = 1; required uint64 LogID = 2; required int32 service = 3; required int32 method = 4;
    repeated Header headers = 5; optional string payloadEncoding = 6; optional string payloadType = 7;
    optional bytes payload = 8; optional string LogIDNew = 9;
  }`).root.lookupType('Frame');

const APP_ID = 'cli_00112233445566ff';
const BOT = 'ou_bot';
const CLIENT_CONFIG = { PingInterval: 2.5, ReconnectCount: -1, ReconnectInterval: 120, ReconnectNonce: 30 };
const HOUR_MS = 3_600_000;
const SCOPES = [
  ...[
    'im:message:send_as_bot',
    'im:message:readonly',
    'im:message.p2p_msg:readonly',
    'im:message.reactions:write_only',
  ],
  ...['im:message.group_at_msg:readonly', 'im:message.group_msg', 'im:chat:readonly', 'im:resource'],
];

export class LarkServer extends ChatServer {
  readonly type = 'lark';
  /** Lark documents neither of these, so a test may choose. */
  recalledReadsAs: 'flag' | 'error' = 'flag';
  repeatedUuidGives: 'message' | 'error' = 'message';
  private count = 0;
  private readonly uploads = new Map<string, Upload>();
  private readonly tokens = new Set<string>();
  private readonly unacknowledged = new Map<string, { id: string; event: object }>();

  get secrets() {
    return { LARK_APP_SECRET: `lark-app-s3cret-${this.secretVersion}` };
  }

  userId(person: number) {
    return `ou_person${person}`;
  }

  override revoke() {
    this.expireTokens();
    super.revoke();
  }

  expireTokens() {
    this.tokens.clear();
  }

  redeliver(id: string) {
    this.announce('posted', { ...this.message(id), missed: false });
  }

  /** Under a new id, with its first time. */
  redeliverAsNew(id: string) {
    const copy = { ...this.message(id), id: this.newId() };
    this.posts.set(copy.id, copy);
    this.announce('posted', copy);
    return copy.id;
  }

  /** The messages come merged into one, and the comment follows. */
  override forward(comment: Post, forwards: NonNullable<Post['forwards']>) {
    const merged = this.post({ from: comment.from ?? 1, group: comment.group, forwards });
    return comment.text ? this.post(comment) : merged;
  }

  protected announcePress(id: string, reply: Reply, value: unknown, from: number) {
    const context = { open_message_id: reply.id, open_chat_id: reply.chat };
    const press = { operator: { open_id: this.userId(from) }, action: { tag: 'button', value }, context };
    this.push(id, 'card.action.trigger', press, id);
  }

  protected refuse({ json }: Call) {
    json({ code: 230028, msg: 'The messages do NOT pass the audit.' }, 400);
  }

  protected credentials() {
    return { appId: APP_ID, appSecretEnv: 'LARK_APP_SECRET' };
  }

  protected chatOf({ group, from }: Post) {
    return group ? `oc_group${group}` : `oc_direct${from}`;
  }

  protected newId() {
    return `om_${String(++this.count).padStart(32, '0')}`;
  }

  protected announce(change: string, message: Posted) {
    const { id, chat } = message;
    if (change === 'deleted')
      this.push(id, 'im.message.recalled_v1', { message_id: id, chat_id: chat, recall_type: 'message_owner' });
    if (change !== 'posted' || message.missed) return;
    const { msg_type, body, sender, mentions, ...rest } = this.item({ ...message, deleted: false }, {});
    this.push(id, 'im.message.receive_v1', {
      sender: { sender_id: { open_id: sender.id }, sender_type: message.bot ? 'bot' : 'user' },
      message: {
        ...rest,
        chat_type: message.group ? 'group' : 'p2p',
        message_type: msg_type,
        content: body.content,
        mentions: mentions?.map(({ key, name }) => ({ key, name, id: { open_id: BOT } })),
      },
    });
  }

  /** Sends any event, as the service would. */
  push(id: string, event_type: string, body: object, event_id: string = randomUUID()) {
    const key = randomUUID();
    const event = { schema: '2.0', header: { event_id, event_type, app_id: APP_ID }, event: body };
    this.unacknowledged.set(key, { id, event });
    const [peer] = this.peers;
    if (peer) this.transmit(peer, key, event);
  }

  /** In two fragments, cut in the middle of the bytes. */
  private transmit(peer: WebSocket, key: string, event: object) {
    const bytes = Buffer.from(JSON.stringify(event));
    [bytes.subarray(0, bytes.length >> 1), bytes.subarray(bytes.length >> 1)].forEach((payload, seq) =>
      this.frame(peer, 1, { type: 'event', message_id: key, sum: '2', seq: String(seq), trace_id: key }, payload),
    );
  }

  private frame(peer: WebSocket, method: number, fields: Record<string, string>, payload: Buffer) {
    const headers = Object.entries(fields).map(([key, value]) => ({ key, value }));
    peer.send(Frame.encode({ SeqID: 0, LogID: 0, service: 7, method, headers, payload }).finish());
  }

  protected override greet(peer: WebSocket) {
    // The SDK listens for frames only once it has pinged.
    const waiting = [...this.unacknowledged];
    peer.on('message', (data: Buffer) => {
      const frame = Frame.toObject(Frame.decode(data));
      const headers = Object.fromEntries(frame.headers.map(({ key, value }) => [key, value]));
      if (headers.type === 'ping') {
        this.frame(peer, 0, { type: 'pong' }, Buffer.from(JSON.stringify(CLIENT_CONFIG)));
        for (const [key, { event }] of waiting.splice(0)) this.transmit(peer, key, event);
        return;
      }
      const pending = this.unacknowledged.get(headers.message_id);
      if (!pending || JSON.parse(Buffer.from(frame.payload).toString()).code !== 200) return;
      this.acknowledged.add(pending.id);
      this.unacknowledged.delete(headers.message_id);
    });
  }

  private threadOf(message: Posted) {
    const opensThread = [...this.posts.values()].some(({ thread }) => thread === message.id);
    const root = message.thread ?? (opensThread ? message.id : undefined);
    return root?.replace('om_', 'omt_');
  }

  private item(message: Posted, { with_sender_name }: Record<string, string> = {}) {
    const { text, image, mention, deleted, file, alert } = message;
    const keys = [...imagesOf(message).keys()].map((key) => `img_v3_${key}`);
    const lines: object[][] = text.split('\n').map((line) => [{ tag: 'text', text: line, style: [] }]);
    if (mention) lines[0].unshift({ tag: 'at', user_id: '@_user_1', user_name: 'Keeper', style: [] });
    let [msg_type, content]: [string, object] = ['text', { text: (mention ? '@_user_1' : '') + text }];
    if (image)
      [msg_type, content] =
        text || mention || keys.length > 1
          ? ['post', { title: '', content: [...lines, ...keys.map((image_key) => [{ tag: 'img', image_key }])] }]
          : ['image', { image_key: keys[0] }];
    const named = file && { file_key: `file_v3_${keyOf(message.id, file)}`, file_name: file.name };
    if (named)
      [msg_type, content] = text
        ? ['post', { title: '', content: lines, files: [{ ...named, is_folder: false }] }]
        : ['file', named];
    if (message.unreadable) [msg_type, content] = ['sticker', { file_key: 'sticker_1' }];
    if (alert) [msg_type, content] = ['interactive', { title: 'Firing', elements: [[{ tag: 'text', text: alert }]] }];
    if (message.forwards) msg_type = 'merge_forward';
    const sender_name = with_sender_name === 'true' ? (message.bot ? 'Monitor' : `Person ${message.from}`) : undefined;
    const parent = message.replyTo ?? message.thread;
    return {
      message_id: message.id,
      root_id: parent,
      parent_id: parent,
      thread_id: this.threadOf(message),
      chat_id: message.chat,
      msg_type,
      create_time: String(message.atMs),
      deleted,
      updated: message.edited,
      sender: {
        id: this.userId(message.from),
        id_type: 'open_id',
        sender_type: message.bot ? 'app' : 'user',
        sender_name,
      },
      body: {
        content: deleted
          ? 'This message was recalled'
          : message.forwards
            ? 'Merged and Forwarded Message'
            : JSON.stringify(content),
      },
      mentions: mention ? [{ key: '@_user_1', id: APP_ID, id_type: 'app_id', name: 'Keeper' }] : undefined,
    };
  }

  private mergedItems({ id, forwards = [] }: Posted) {
    return forwards.map(({ author, text }, index) => ({
      message_id: `${id}_${index}`,
      upper_message_id: id,
      msg_type: 'text',
      create_time: '1',
      sender: { id: 'ou_elsewhere', id_type: 'open_id', sender_type: 'user', sender_name: author },
      body: { content: JSON.stringify({ text }) },
    }));
  }

  private replyItem({ id, chat, thread, replyTo, atMs, request, rich, file }: Reply, wholeCards: boolean) {
    const stub = JSON.stringify({ title: null, elements: [[{ tag: 'text', text: 'Upgrade the client to see this' }]] });
    const content = rich
      ? wholeCards
        ? request.content
        : stub
      : JSON.stringify(
          file
            ? { ...JSON.parse(String(request.content)), file_name: file.name }
            : Object.values(JSON.parse(String(request.content)))[0],
        );
    const sender = { id: APP_ID, id_type: 'app_id', sender_type: 'app' };
    return {
      message_id: id,
      chat_id: chat,
      parent_id: replyTo,
      root_id: replyTo,
      thread_id: thread ?? undefined,
      msg_type: request.msg_type,
      create_time: String(atMs),
      deleted: false,
      sender,
      body: { content },
    };
  }

  protected async handle(call: Call) {
    const { url, json, request, response } = call;
    const isUpload = url.pathname === '/open-apis/im/v1/files';
    const body = JSON.parse((!isUpload && call.body) || '{}');
    const query = Object.fromEntries(url.searchParams);
    const ok = (data: object) => json({ code: 0, msg: 'success', data });
    const secret = this.secrets.LARK_APP_SECRET;
    if (url.pathname === '/callback/ws/endpoint') {
      if (body.AppSecret !== secret) return json({ code: 514, msg: 'auth failed', data: {} });
      return ok({
        URL: `${this.url.replace('http', 'ws')}/ws/v2?fpid=1&device_id=1&service_id=7`,
        ClientConfig: CLIENT_CONFIG,
      });
    }
    if (url.pathname === '/open-apis/auth/v3/tenant_access_token/internal') {
      // It repeats the secret, as a careless gateway might.
      if (body.app_secret !== secret) return json({ code: 10014, msg: `app secret invalid: ${body.app_secret}` });
      const token = `t-s3cret-${randomUUID()}`;
      this.tokens.add(`Bearer ${token}`);
      return json({ code: 0, msg: 'ok', tenant_access_token: token, expire: 7200 });
    }
    if (!this.tokens.has(request.headers.authorization ?? '')) {
      return json({ code: 99991663, msg: `Invalid access token: ${request.headers.authorization}` }, 400);
    }
    if (url.pathname === '/open-apis/bot/v3/info')
      return json({ code: 0, msg: 'ok', bot: { open_id: BOT, app_name: 'Keeper' } });
    if (url.pathname === '/open-apis/application/v6/scopes')
      return ok({
        scopes: SCOPES.map((scope_name) => ({
          scope_name,
          scope_type: 'tenant',
          grant_status: this.lacks.has(scope_name) ? 2 : 1,
        })),
      });
    const needed = isUpload
      ? 'im:resource'
      : request.method === 'GET' && url.pathname.includes('/messages') && 'im:message:readonly';
    if (needed && this.lacks.has(needed))
      return json({ code: 99991672, msg: `Access denied. One of the following scopes is required: [${needed}].` }, 400);
    if (isUpload) {
      const { fields, file } = await formOf(call);
      if (!file?.bytes.length || !fields.file_type) return json({ code: 234010, msg: "File's size can't be 0." }, 400);
      const file_key = `file_v3_up${this.uploads.size}`;
      this.uploads.set(file_key, { name: fields.file_name, bytes: file.bytes });
      return ok({ file_key });
    }
    const paged = (all: object[]) => {
      const { items, next } = page(all, url.searchParams.get('page_token'));
      ok({ items, has_more: next !== '', page_token: next });
    };
    const posts = [...this.posts.values()];
    if (url.pathname === '/open-apis/im/v1/chats') {
      return paged(
        [...new Set(posts.filter(({ group }) => group).map(({ chat }) => chat))].map((chat_id) => ({ chat_id })),
      );
    }
    if (url.pathname === '/open-apis/im/v1/messages') {
      if (Number(url.searchParams.get('page_size')) > 50)
        return json({ code: 99992402, msg: 'field validation failed' }, 400);
      return paged(this.list(query));
    }
    const [, id, action, key] = /^\/open-apis\/im\/v1\/messages\/([^/]+)\/?([^/]*)\/?(.*)$/.exec(url.pathname) ?? [];
    const message = this.posts.get(id);
    const reply = this.sent.find((sent) => sent.id === id);
    if (reply && request.method === 'PATCH') {
      const card = JSON.parse(body.content);
      if (!reply.rich || !card.config.update_multi)
        return json({ code: 230001, msg: 'This message is NOT a card.' }, 400);
      if (reply.earlier.length >= 20)
        return json({ code: 230072, msg: 'The message has reached the number of times it can be edited.' }, 400);
      this.change(reply, { ...shownBy(card), request: { ...reply.request, content: body.content } });
      return ok({});
    }
    if (reply && action === '')
      return ok({ items: [this.replyItem(reply, query.card_msg_content_type === 'user_card_content')] });
    if (!message) return json({ code: 230001, msg: 'Your request contains an invalid request parameter.' }, 400);
    if (action === 'reply') {
      const limit = () =>
        json({ code: 99991400, msg: 'request trigger frequency limit' }, 400, { 'x-ogw-ratelimit-reset': '2' });
      return this.sending(call, limit, (refuseRich) => this.reply(call, message, refuseRich));
    }
    if (message.deleted && (action !== '' || this.recalledReadsAs === 'error')) {
      return json({ code: 230110, msg: 'Action unavailable as the message has been deleted.' }, 400);
    }
    if (action === '') return ok({ items: [this.item(message, query), ...this.mergedItems(message)] });
    if (action === 'reactions') {
      this.reactions.add(id);
      return ok({ reaction_id: randomUUID() });
    }
    if (query.type !== (key.startsWith('img_') ? 'image' : 'file') || !this.item(message).body.content.includes(key)) {
      return json({ code: 234003, msg: 'File not in message.' }, 400);
    }
    this.downloads.push(id);
    response
      .writeHead(200, { 'content-type': 'image/png' })
      .end(imagesOf(message).get(key.replace('img_v3_', '')) ?? message.file!.bytes);
  }

  private list({
    container_id_type,
    container_id,
    start_time,
    sort_type,
    card_msg_content_type,
    ...query
  }: Record<string, string>) {
    const all = [
      ...[...this.posts.values()].map((message) => this.item(message, query)),
      ...this.sent.map((reply) => this.replyItem(reply, card_msg_content_type === 'user_card_content')),
    ].sort((a, b) => a.message_id.localeCompare(b.message_id));
    const items = all.filter((item) =>
      container_id_type === 'thread'
        ? item.thread_id === container_id
        : item.chat_id === container_id &&
          !(item.thread_id && item.parent_id) &&
          Number(item.create_time) >= Number(start_time ?? 0) * 1000,
    );
    return sort_type === 'ByCreateTimeDesc' ? items.reverse() : items;
  }

  private reply({ body, json }: Call, to: Posted, refuseRich: boolean) {
    const request = JSON.parse(body);
    const refuse = (code: number | undefined, msg: string) => () => json({ code, msg }, 400);
    const taken =
      ({ id }: Reply) =>
      () =>
        json({ code: 0, msg: 'success', data: { message_id: id } });
    if (to.deleted) return refuse(undefined, 'The message was withdrawn.');
    if (request.uuid?.length > 50) return refuse(99992402, 'field validation failed');
    if (Buffer.byteLength(body) > 30_000) return refuse(230025, 'The length of the message content reaches its limit.');
    const earlier = this.sent.find(
      (reply) => request.uuid && reply.request.uuid === request.uuid && this.now() - reply.atMs < HOUR_MS,
    );
    if (earlier) return this.repeatedUuidGives === 'message' ? taken(earlier) : refuse(230001, 'repeated uuid');
    const content = JSON.parse(request.content);
    const rich = request.msg_type === 'interactive';
    const file = this.uploads.get(content.file_key);
    let shown = { text: '', buttons: [] };
    let mentions = false;
    if (rich) {
      const [{ content: markdown, element_id }] = content.body.elements;
      const tables = marked.lexer(markdown).filter(({ type }) => type === 'table').length;
      if (
        refuseRich ||
        tables > 4 ||
        marked.parse(markdown).toString().includes('<img') ||
        !/^[a-z]\w{0,19}$/i.test(element_id)
      ) {
        return refuse(230099, 'Failed to create card content');
      }
      mentions = /<at\s/.test(request.content);
      shown = shownBy(content);
    } else if (!file) {
      const lines = (content.en_us ?? content.zh_cn).content;
      mentions = lines.flat().some(({ tag }) => tag !== 'text');
      shown.text = lines.map((line) => line.map((element) => element.text).join('')).join('\n');
    }
    const thread = request.reply_in_thread || to.thread ? (this.threadOf(to) ?? to.id.replace('om_', 'omt_')) : null;
    const reply = {
      id: this.newId(),
      chat: to.chat,
      thread,
      replyTo: to.id,
      ...shown,
      file,
      earlier: [],
      rich,
      mentions,
      atMs: this.tick(),
      request,
    };
    this.sent.push(reply);
    return taken(reply);
  }
}

function shownBy({
  body: {
    elements: [{ content }, ...buttons],
  },
}) {
  return {
    text: content.replace(/&nbsp;|&#(\d+);/g, (_, code) => String.fromCharCode(Number(code ?? 32))),
    buttons: buttons.map(({ text, behaviors }) => ({ label: text.content, data: behaviors[0].value })),
  };
}
