import { createHash } from 'node:crypto';
import { type Call, ChatServer, formOf, keyOf, type Post, type Posted, type Reply, type Upload } from './chat-server';

const BOT = { id: 4242, is_bot: true, first_name: 'Keeper', username: 'keeper_bot' };

const UPGRADED = 1_000_000_000_000;

export class TelegramServer extends ChatServer {
  readonly type = 'telegram';
  /** After a quiet week Telegram picks it at random. */
  nextUpdateId = 5000;
  lastOffset = 0;
  menu: { command: string; description: string }[] = [];
  readonly answeredPresses: string[] = [];
  /** The groups that have become supergroups. */
  private readonly upgraded = new Set<number>();
  private count = 0;
  private updates: { id: string; update: { update_id: number } }[] = [];
  /** Ends the long poll that is open. */
  private poll: { answer(): void; conflict(): void } | undefined;

  get secrets() {
    return { TELEGRAM_TOKEN: `${BOT.id}:telegram-s3cret-${this.secretVersion}` };
  }

  userId(person: number) {
    return String(1000 + person);
  }

  redeliver(id: string) {
    this.announce('posted', this.message(id));
  }

  /** The comment comes first, and each forward follows as a message of its own. */
  override forward(comment: Post, forwards: NonNullable<Post['forwards']>) {
    const { from = 1, group } = comment;
    const ids = [
      comment.text ? [this.post(comment)] : [],
      forwards.map((each) => this.post({ from, group, forwards: [each] })),
    ];
    return ids.flat()[0];
  }

  /** A text that is too long for one message is cut at a line, or else at the limit, and each piece is trimmed. */
  paste(post: Post & { text: string }) {
    const ids: string[] = [];
    for (let rest = post.text; rest !== '';) {
      const line = rest.lastIndexOf('\n', 4096);
      const end = rest.length > 4096 && line > 2048 ? line : 4096;
      ids.push(this.post({ ...post, text: rest.slice(0, end).trim() }));
      rest = rest.slice(end).trimStart();
    }
    return ids;
  }

  /** The group gets a new id, and its messages stay behind. Returns that id. */
  upgrade(group: number, { missed = false } = {}) {
    const from = Number(this.chatOf({ group, from: 1 }));
    this.upgraded.add(group);
    const to = Number(this.chatOf({ group, from: 1 }));
    const news = (id: number, type: string, more: object) => ({
      message: { message_id: 1, date: 1, chat: { id, type }, from: { id: 1087968824, is_bot: true }, ...more },
    });
    if (!missed) this.push('moved', news(from, 'group', { migrate_to_chat_id: to }));
    if (!missed) this.push('moved', news(to, 'supergroup', { migrate_from_chat_id: from }));
    return String(to);
  }

  /** As in a new supergroup. */
  countFrom(id: number) {
    this.count = id - 1;
  }

  protected announcePress(id: string, { id: message_id, chat }: Reply, data: unknown, from: number) {
    const message = { message_id: Number(message_id), date: 1, chat: { id: Number(chat) } };
    const sender = { id: Number(this.userId(from)), is_bot: false, first_name: 'Person' };
    this.push(id, { callback_query: { id, from: sender, message, chat_instance: chat, data } });
  }

  protected refuse(call: Call) {
    fail(call, 400, 'Bad Request: MESSAGE_NOT_ALLOWED');
  }

  override goSilent() {
    this.poll = undefined;
  }

  protected credentials() {
    return { tokenEnv: 'TELEGRAM_TOKEN' };
  }

  protected chatOf({ group, from }: Post & { from: number }) {
    return group ? String((this.upgraded.has(group) ? -UPGRADED : 0) - 1_000_000 - group) : this.userId(from);
  }

  protected newId() {
    return String(++this.count);
  }

  protected announce(change: string, message: Posted) {
    if (change !== 'deleted')
      this.push(message.id, { [change === 'posted' ? 'message' : 'edited_message']: this.item(message) });
  }

  /** Queues any update. */
  push(id: string, update: object) {
    this.updates.push({ id, update: { update_id: this.nextUpdateId++, ...update } });
    this.poll?.answer();
  }

  private item(message: Posted): object {
    const { id, image, mention, thread, replyTo, file, forwards: [forward] = [] } = message;
    const text = (mention ? `@${BOT.username}` : '') + (forward?.text ?? message.alert ?? message.text);
    const command = /^\/\w+(@\w+)?/.exec(text)?.[0];
    const entities =
      text.includes(`@${BOT.username}`) && !command
        ? [{ type: 'mention', offset: text.indexOf(`@${BOT.username}`), length: BOT.username.length + 1 }]
        : command
          ? [{ type: 'bot_command', offset: 0, length: command.length }]
          : undefined;
    const unique = image && createHash('md5').update(image).digest('hex');
    const parent =
      replyTo &&
      (this.posts.has(replyTo)
        ? this.item(this.message(replyTo))
        : { message_id: Number(replyTo), from: BOT, text: this.sent.find((reply) => reply.id === replyTo)?.text });
    return {
      message_id: Number(id),
      date: Math.floor(message.atMs / 1000),
      chat: { id: Number(message.chat), type: message.group ? 'supergroup' : 'private' },
      from: {
        id: Number(this.userId(message.from)),
        is_bot: message.bot ?? false,
        first_name: message.bot ? 'Monitor' : `Person ${message.from}`,
      },
      ...(forward && { forward_origin: { type: 'hidden_user', date: 1, sender_user_name: forward.author } }),
      media_group_id: message.album,
      reply_to_message: parent || (thread && { message_id: Number(thread), forum_topic_created: { name: 'Topic' } }),
      ...(thread && { is_topic_message: true, message_thread_id: Number(thread) }),
      ...(image || file || message.unreadable
        ? { caption: text || undefined, caption_entities: entities }
        : { text, entities }),
      ...(message.unreadable && { sticker: { file_id: id, file_unique_id: id, type: 'regular' } }),
      ...(file && {
        document: {
          file_id: id,
          file_unique_id: keyOf('', file),
          file_name: file.name,
          file_size: file.bytes.length,
          mime_type: file.type ?? 'text/plain',
          thumbnail: file.thumbnail && {
            file_id: `${id}-small`,
            file_unique_id: `small${id}`,
            width: 320,
            height: 320,
          },
        },
      }),
      ...(image && {
        photo: [
          { file_id: 'thumbnail', file_unique_id: `small${unique}`, width: 90, height: 90 },
          { file_id: id, file_unique_id: unique, width: 1280, height: 1280 },
        ],
      }),
    };
  }

  private bytesOf(fileId: string) {
    const { image, file } = this.posts.get(fileId.replace('-small', '')) ?? {};
    return fileId.endsWith('-small') ? file?.thumbnail : (image ?? file?.bytes);
  }

  protected async handle(call: Call) {
    const { url, json, response } = call;
    const [, isFile, token, method] = /^(\/file)?\/bot([^/]+)\/(.*)$/.exec(url.pathname) ?? [];
    const form = method === 'sendDocument' ? await formOf(call) : null;
    const args = form
      ? { ...form.fields, reply_parameters: JSON.parse(form.fields.reply_parameters ?? 'null') }
      : JSON.parse(call.body || '{}');
    const ok = (result: unknown) => json({ ok: true, result });
    // It repeats the token, as a careless gateway might.
    if (token !== this.secrets.TELEGRAM_TOKEN) return fail(call, 401, `Unauthorized: ${url.pathname}`);
    if (isFile) {
      const id = method.replace('photos/', '');
      this.downloads.push(id);
      return void response.writeHead(200, { 'content-type': 'application/octet-stream' }).end(this.bytesOf(id));
    }
    switch (method) {
      case 'getMe':
        return ok(BOT);
      case 'getUpdates':
        return this.getUpdates(call, args);
      case 'getFile': {
        const image = this.bytesOf(args.file_id);
        if (!image) return fail(call, 400, 'Bad Request: invalid file_id');
        return image.length > 20 * 1024 * 1024
          ? fail(call, 400, 'Bad Request: file is too big')
          : ok({ file_id: args.file_id, file_path: `photos/${args.file_id}` });
      }
      case 'setMessageReaction':
        this.reactions.add(String(args.message_id));
        return ok(true);
      case 'setMyCommands':
        if (args.commands.some(({ command, description }) => !/^[a-z0-9_]{1,32}$/.test(command) || !description))
          return fail(call, 400, 'Bad Request: BOT_COMMAND_INVALID');
        this.menu = args.commands;
        return ok(true);
      case 'answerCallbackQuery':
        this.answeredPresses.push(args.callback_query_id);
        return ok(true);
      case 'editMessageText': {
        const reply = this.sent.find(({ id, chat }) => id === String(args.message_id) && chat === String(args.chat_id));
        const now = { text: args.text, buttons: buttonsOf(args), request: args };
        if (!reply) return fail(call, 400, 'Bad Request: message to edit not found');
        if (reply.text === now.text && reply.buttons.length === now.buttons.length)
          return fail(call, 400, 'Bad Request: message is not modified');
        this.change(reply, now);
        return ok(true);
      }
      case 'sendDocument':
      case 'sendMessage':
        return this.sending(
          call,
          () => fail(call, 429, 'Too Many Requests: retry after 2', { retry_after: 2 }),
          (refuseRich) => this.sendMessage(call, args, refuseRich, form?.file),
        );
      default:
        return fail(call, 404, 'Not Found');
    }
  }

  private getUpdates(call: Call, { offset = 0, timeout = 0, allowed_updates = [] as string[] }) {
    this.poll?.conflict();
    this.lastOffset = offset;

    for (const { id, update } of this.updates) if (update.update_id < offset) this.acknowledged.add(id);
    this.updates = this.updates.filter(({ update }) => update.update_id >= offset);
    const isWanted = ({ update }) => allowed_updates.some((kind) => kind in update);
    const answer = () => {
      this.updates = this.updates.filter(isWanted);
      call.json({ ok: true, result: this.updates.slice(0, 4).map(({ update }) => update) });
    };
    if (this.updates.length > 0 || timeout === 0) return answer();
    const end = (how: () => void) => () => {
      clearTimeout(timer);
      if (this.poll !== poll) return;
      this.poll = undefined;
      how();
    };
    const poll = {
      answer: end(answer),
      conflict: end(() => fail(call, 409, 'Conflict: terminated by other getUpdates request')),
    };
    const timer = setTimeout(poll.answer, timeout * 1000);
    call.response.on(
      'close',
      end(() => undefined),
    );
    this.poll = poll;
  }

  private sendMessage(call: Call, args, refuseRich: boolean, file?: Upload) {
    const { text = '', entities = [], reply_parameters: to } = args;
    const refuse = (why: string) => () => fail(call, 400, `Bad Request: ${why}`);
    if (this.upgraded.has(-1_000_000 - args.chat_id)) {
      const parameters = { migrate_to_chat_id: args.chat_id - UPGRADED };
      return () => fail(call, 400, 'Bad Request: group chat was upgraded to a supergroup chat', parameters);
    }
    const asked = this.posts.get(String(to?.message_id));
    if (asked && (asked.deleted || asked.chat !== String(args.chat_id)) && !to.allow_sending_without_reply)
      return refuse('message to be replied not found');
    if (file?.bytes.length === 0) return refuse('file must be non-empty');
    if (buttonsOf(args).some(({ data }) => Buffer.byteLength(data) > 64)) return refuse('BUTTON_DATA_INVALID');
    if (!file && text.trim() === '') return refuse('message text is empty');
    if (!text.isWellFormed()) return refuse('text must be encoded in UTF-8');
    if (text.length > 4096) return refuse('message is too long');
    if (entities.length > 100 || entities.some(({ offset, length }) => length < 1 || offset + length > text.length))
      return refuse("can't parse entities");
    if (refuseRich && entities.length > 0) return refuse('wrong HTTP URL');
    const id = this.newId();
    const mentions =
      args.parse_mode !== undefined ||
      entities.some(({ type, url }) => type === 'text_mention' || url?.startsWith('tg:'));
    const thread = asked?.thread ?? (args.message_thread_id === undefined ? null : String(args.message_thread_id));
    this.sent.push({
      id,
      chat: String(args.chat_id),
      thread,
      replyTo: to ? String(to.message_id) : null,
      text,
      rich: entities.length > 0,
      mentions,
      atMs: this.now(),
      request: args,
      buttons: buttonsOf(args),
      file,
      earlier: [],
    });
    return () =>
      call.json({
        ok: true,
        result: { message_id: Number(id), date: Math.floor(this.now() / 1000), chat: { id: args.chat_id }, text },
      });
  }
}

function buttonsOf({ reply_markup }) {
  return (reply_markup?.inline_keyboard ?? [])
    .flat()
    .map(({ text, callback_data }) => ({ label: text, data: callback_data }));
}

function fail({ json }: Call, error_code: number, description: string, parameters?: object) {
  json({ ok: false, error_code, description, parameters }, error_code);
}
