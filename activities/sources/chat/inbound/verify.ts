import type { SourceVerdict } from '../../../../contract/facts';
import type { Journal } from '../../../journal/store/journal';
import type { StoredTurn } from '../../../journal/store/turns';
import type { Bot, BotOf } from '../bot';
import { ChatError } from '../chat-error';
import { chatOf, isAllowed, type Ref } from '../origin';
import { resumesOf } from '../../../journal/runs/resumes';
import { unreadableNotice } from '../outbound/notices';
import type { Outgoing } from '../outbound/outgoing';
import { Inbox } from './inbox';
import type { HostSettings } from '../../../journal/host-settings';

/** Compares a turn's request with what the chat shows now. */
export async function verifyRequest(
  journal: Journal,
  settings: () => HostSettings,
  botOf: BotOf,
  turn: StoredTurn,
): Promise<SourceVerdict> {
  const { source, ref } = chatOf(turn);
  if (!isAllowed(settings(), source, ref.sender)) return 'forbidden';
  const inbox = new Inbox(journal, settings, source);
  if (ref.messages.some(({ id }) => inbox.find(ref.chat, id)?.deleted)) return 'deleted';
  const bot = await botOf(source);
  if (!bot) return 'unreachable';
  const resumes = resumesOf(journal, turn.name).length;
  if (bot.deniedReads.isPaused(turn.name, resumes, settings().timings)) return 'unreachable';
  try {
    const verdict = await compare(bot, inbox, ref);
    bot.deniedReads.noteAllowed(turn.name);
    return verdict;
  } catch (error) {
    if (!(error instanceof ChatError)) throw error;
    bot.report(error);
    if (error.passing) return 'unreachable';
    bot.deniedReads.note(turn.name, resumes);
    // A notice would wait for this very check.
    const notice = (): Outgoing => unreadableNotice(turn, error, bot.service.traits.commandPrefix);
    if (turn.endedAt === null)
      bot.partSender.reserve({ owner: `${turn.name}:unreadable`, message: 'notice', loose: 1 }, ref, notice);
    return 'unreachable';
  }
}

async function compare(bot: Bot, inbox: Inbox, { chat, direct, messages, quoted }: Ref): Promise<SourceVerdict> {
  let verdict: SourceVerdict = 'current';
  for (const { id, thread, digest } of messages) {
    const now = await bot.service.read({ chat, thread, direct }, id);
    if (now === 'deleted') {
      inbox.noteDeleted(chat, id);
      return 'deleted';
    }
    // Where a message cannot be read, its edits come as events, and none may still be on its way.
    if (now === 'unknown' && !(await bot.isListening())) return 'unreachable';
    if ((now === 'unknown' ? inbox.find(chat, id)?.digest : now.digest) !== digest) verdict = 'edited';
  }
  if (quoted === null) return verdict;
  const now = await bot.service.read({ chat, thread: quoted.thread, direct }, quoted.id);
  if (now === 'unknown') return verdict;
  const keys = now === 'deleted' ? [] : [...now.images, ...now.files].map(({ key }) => key);
  return [...quoted.imageKeys, ...quoted.fileKeys].every((key) => keys.includes(key)) ? verdict : 'edited';
}
