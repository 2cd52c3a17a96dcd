import type { Message } from '../../../journal/replies/outbox';
import { partsOfMessage } from '../../../journal/replies/parts';
import type { Journal } from '../../../journal/store/journal';
import type { StoredTurn } from '../../../journal/store/turns';
import type { BotOf } from '../bot';
import { chatOf } from '../origin';
import { outgoingOf } from './notices';
import type { HostSettings } from '../../../journal/host-settings';

/** Splits a message of the outbox into parts, once, and sends those that the chat does not have yet. */
export async function deliverToChat(
  journal: Journal,
  settings: () => HostSettings,
  botOf: BotOf,
  turn: StoredTurn,
  message: Message,
): Promise<'done' | 'retry'> {
  const { source, ref } = chatOf(turn);
  const bot = await botOf(source);
  if (!bot) return 'retry';
  const heading = { owner: turn.name, message: message.key, loose: 0 } as const;
  const parts = bot.partSender.reserve(heading, ref, () =>
    outgoingOf(journal, settings(), turn, message, bot.service.traits.commandPrefix),
  );
  if (!(await bot.partSender.carry(ref.chat, parts))) return 'retry';
  // Text may have taken the place of a file.
  return (await bot.partSender.carry(ref.chat, partsOfMessage(journal, heading))) ? 'done' : 'retry';
}
