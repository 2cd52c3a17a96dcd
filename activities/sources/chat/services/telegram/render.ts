import type { InlineKeyboardMarkup, MessageEntity } from 'grammy/types';
import type { Block, Span } from '../../outbound/markup/blocks';
import { plainTable, plainText } from '../../outbound/markup/plain';
import type { Part } from '../../service';

const MAX_TEXT = 4096;
/** Telegram silently drops the rest, and with a link its address. */
const MAX_ENTITIES = 100;

interface Formatted {
  text: string;
  entities: MessageEntity[];
}

export function fitsTelegram(blocks: Block[]): boolean {
  const { text, entities } = formatted(blocks);
  return text.length <= MAX_TEXT && entities.length <= MAX_ENTITIES && plainText(blocks).length <= MAX_TEXT;
}

export function renderTelegram({ blocks, plain }: Part): Formatted {
  return plain ? { text: plainText(blocks), entities: [] } : formatted(blocks);
}

/** A phone has room for two short labels in a row. */
export function keyboardOf({ buttons = [], plain }: Part): InlineKeyboardMarkup | undefined {
  if (plain || buttons.length === 0) return undefined;
  const keys = buttons.map(({ label, data }) => ({ text: label, callback_data: data }));
  return { inline_keyboard: keys.length <= 2 ? [keys] : keys.map((key) => [key]) };
}

/** The text goes as it is, with its formatting beside it as ranges, so there is no markup to escape. */
function formatted(blocks: Block[]): Formatted {
  let text = '';
  const entities: MessageEntity[] = [];
  for (const block of blocks) {
    if (text !== '') text += '\n\n';
    const offset = text.length;
    if (block.type === 'text') {
      for (const span of block.spans) {
        entities.push(...entitiesOf(span, text.length));
        text += span.text;
      }
      if (block.quote) entities.push({ type: 'blockquote', offset, length: text.length - offset });
    } else {
      text += block.type === 'code' ? block.text : plainTable(block.rows);
      const language = block.type === 'code' && block.language ? { language: block.language } : {};
      entities.push({ type: 'pre', offset, length: text.length - offset, ...language });
    }
  }
  return { text, entities };
}

function entitiesOf({ text, bold, italic, strike, code, href }: Span, offset: number): MessageEntity[] {
  const range = { offset, length: text.length };
  // Code can share its range with nothing else.
  if (code && !href) return [{ type: 'code', ...range }];
  const entities: MessageEntity[] = href ? [{ type: 'text_link', url: href, ...range }] : [];
  if (bold) entities.push({ type: 'bold', ...range });
  if (italic) entities.push({ type: 'italic', ...range });
  if (strike) entities.push({ type: 'strikethrough', ...range });
  return entities;
}
