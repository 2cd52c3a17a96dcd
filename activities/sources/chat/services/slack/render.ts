import type { ActionsBlock, KnownBlock, RichTextBlock, RichTextBlockElement, RichTextElement } from '@slack/web-api';
import type { Block, Span } from '../../outbound/markup/blocks';
import { plainTable, plainText } from '../../outbound/markup/plain';
import type { Part } from '../../service';

/** Past 4,000 characters, Slack may cut a text into several messages by itself. */
const MAX_TEXT = 3900;
const MAX_BLOCKS = 50;

function escapedText(blocks: Block[]): string {
  return plainText(blocks).replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

export function fitsSlack(blocks: Block[]): boolean {
  return escapedText(blocks).length <= MAX_TEXT;
}

/** Rich text is a tree of literal strings, so nothing in it can be a mention. `text` is what a notification shows. */
export function renderSlack({ blocks, plain, buttons = [] }: Part): { text: string; blocks?: KnownBlock[] } {
  const text = escapedText(blocks);
  if (plain) return { text };
  const rich = blocks.length >= MAX_BLOCKS ? [richText(blocks)] : blocks.map((block) => richText([block]));
  return { text, blocks: buttons.length > 0 ? [...rich, actions(buttons)] : rich };
}

function actions(buttons: NonNullable<Part['buttons']>): ActionsBlock {
  return {
    type: 'actions',
    elements: buttons.map(({ label, data }) => ({
      type: 'button',
      action_id: data,
      value: data,
      text: { type: 'plain_text', text: label, emoji: false },
    })),
  };
}

function richText(blocks: Block[]): RichTextBlock {
  return { type: 'rich_text', elements: blocks.map(elementOf) };
}

function elementOf(block: Block): RichTextBlockElement {
  if (block.type === 'text')
    return { type: block.quote ? 'rich_text_quote' : 'rich_text_section', elements: block.spans.map(leafOf) };
  const text = block.type === 'code' ? block.text : plainTable(block.rows);
  return { type: 'rich_text_preformatted', elements: [{ type: 'text', text }] };
}

function leafOf({ text, href, ...style }: Span): RichTextElement {
  const styled = Object.keys(style).length > 0 ? { style } : {};
  return href ? { type: 'link', url: href, text, ...styled } : { type: 'text', text, ...styled };
}
