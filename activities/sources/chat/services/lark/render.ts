import type { Block, Row, Span } from '../../outbound/markup/blocks';
import { fenced, fenceFor, plainText } from '../../outbound/markup/plain';
import type { Part } from '../../service';

/** Lark allows 30 KB for the whole request, in which the content is a JSON string inside JSON. Buttons take the rest. */
const MAX_CONTENT_BYTES = 26_000;

export interface Rendered {
  msg_type: 'interactive' | 'post' | 'file';
  content: string;
}

export function fitsLark(blocks: Block[]): boolean {
  return [card(blocks, ''), post(blocks)].every(
    ({ content }) => Buffer.byteLength(JSON.stringify(content)) <= MAX_CONTENT_BYTES,
  );
}

export function renderLark({ blocks, key, plain, buttons }: Part): Rendered {
  return plain || hasMentionInCode(blocks) ? post(blocks) : card(blocks, markOf(key), buttons);
}

/** The id of a card's element, by which the card is known again: a letter first, and 20 characters at most. */
export function markOf(key: string): string {
  return `k${key.slice(0, 19)}`;
}

/** Code cannot be escaped, and Lark does not document that a tag in it is inert. */
function hasMentionInCode(blocks: Block[]): boolean {
  const codeIn = (spans: Span[]): string[] => spans.filter(({ code }) => code).map(({ text }) => text);
  return blocks
    .flatMap((block) =>
      block.type === 'code' ? [block.text] : codeIn(block.type === 'text' ? block.spans : block.rows.flat(2)),
    )
    .some((code) => /<\s*(at|person)\b/i.test(code));
}

/** Unlike a text message, the text elements of a post have no markup at all. */
function post(blocks: Block[]): Rendered {
  return {
    msg_type: 'post',
    content: JSON.stringify({ en_us: { content: [[{ tag: 'text', text: plainText(blocks) }]] } }),
  };
}

function card(blocks: Block[], mark: string, buttons: Part['buttons'] = []): Rendered {
  const summary = plainText(blocks.slice(0, 1)).slice(0, 80).toWellFormed().replace(/[<>]/g, ' ');
  const element = { tag: 'markdown', element_id: mark, content: blocks.map(markdownOf).join('\n\n') };
  const pressable = buttons.map(({ label, data }) => ({
    tag: 'button',
    text: { tag: 'plain_text', content: label.replace(/[<>]/g, ' ') },
    behaviors: [{ type: 'callback', value: { data } }],
  }));
  return {
    msg_type: 'interactive',
    content: JSON.stringify({
      schema: '2.0',
      config: { update_multi: true, summary: { content: summary } },
      body: { elements: [element, ...pressable] },
    }),
  };
}

function markdownOf(block: Block): string {
  if (block.type === 'code') return fenced(block.text, block.language);
  if (block.type === 'table') {
    const line = (row: Row): string => `| ${row.map((cell) => inline(cell).replaceAll('|', '\\|')).join(' | ')} |`;
    return block.rows
      .map(line)
      .toSpliced(1, 0, `|${' --- |'.repeat(block.rows[0]?.length ?? 0)}`)
      .join('\n');
  }
  const text = inline(block.spans)
    .replace(/^[ \t]+/gm, (indent) => '&nbsp;'.repeat(indent.length))
    .replace(/^[-+=#|:]/gm, entity);
  return block.quote ? text.replace(/^/gm, '> ') : text;
}

function entity(character: string): string {
  return `&#${character.charCodeAt(0)};`;
}

function escaped(text: string): string {
  return text.replace(/[&<>*~[\]\\`$]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])/gu, entity);
}

function inline(spans: Span[]): string {
  return spans
    .map((span, at) => {
      // A bare "!" before a link would make it an image, which Lark refuses without an uploaded key.
      const text = span.text
        .split('\n')
        .map((line) => styled(line, span))
        .join('\n');
      return spans[at + 1]?.href ? text.replace(/!$/, entity) : text;
    })
    .join('');
}

function styled(line: string, { bold, italic, strike, code, href }: Span): string {
  const core = line.trim();
  if (core === '') return line;
  const ticks = fenceFor(core, 1);
  let text = code ? (ticks.length > 1 ? `${ticks} ${core} ${ticks}` : `\`${core}\``) : escaped(core);
  if (href) text = `[${text}](${href.replace(/[()\\`]/g, (character) => `%${character.charCodeAt(0).toString(16)}`)})`;
  if (strike) text = `~~${text}~~`;
  if (italic) text = `*${text}*`;
  if (bold) text = `**${text}**`;
  const start = line.length - line.trimStart().length;
  return line.slice(0, start) + text + line.slice(start + core.length);
}
