import { Marked, type MarkedToken, type Token, type Tokens } from 'marked';
import type { Block, Span } from './blocks';

// A link definition would vanish from the text, and a log line such as "[error]: timeout" looks like one.
const marked = new Marked({ gfm: true, tokenizer: { def: () => undefined } });

type Style = Omit<Span, 'text'>;

export function parseMarkdown(markdown: string): Block[] {
  try {
    return blocksOf(marked.lexer(markdown));
  } catch {
    // Nesting too deep for the parser's stack.
    return [paragraph([{ text: markdown }])];
  }
}

function paragraph(spans: Span[]): Block {
  return { type: 'text', spans: spans.filter(({ text }) => text !== ''), quote: false };
}

function blocksOf(tokens: Token[]): Block[] {
  return (tokens as MarkedToken[])
    .flatMap((token): Block[] => {
      switch (token.type) {
        case 'space':
          return [];
        case 'code':
          return token.text.trim() === ''
            ? []
            : [{ type: 'code', language: /^[\w+#-]{1,20}/.exec(token.lang ?? '')?.[0] ?? '', text: token.text }];
        case 'heading':
          return [paragraph(spansOf(token.tokens, { bold: true }))];
        case 'paragraph':
        case 'text':
          return [paragraph(token.tokens ? spansOf(token.tokens, {}) : [{ text: token.text }])];
        case 'blockquote':
          return blocksOf(token.tokens).map((block) => (block.type === 'text' ? { ...block, quote: true } : block));
        case 'list':
          return listOf(token);
        case 'table':
          return [tableOf(token)];
        case 'hr':
          return [paragraph([{ text: '———' }])];
        default:
          return [paragraph([{ text: token.raw.trimEnd() }])];
      }
    })
    .filter((block) => block.type !== 'text' || block.spans.length > 0);
}

/** A list becomes lines with their markers written out, which keeps its numbers right wherever it is split. */
function listOf(list: Tokens.List): Block[] {
  const blocks: Block[] = [];
  list.items.forEach((item, index) => {
    const box = item.task ? (item.checked ? '☑ ' : '☐ ') : '';
    const number = /^\s*(\d+)/.exec(item.raw)?.[1];
    const repeated = index > 0 && Number(number) === list.start;
    const marker = list.ordered ? `${repeated ? Number(list.start) + index : (number ?? '')}. ` : '• ';
    const inside = blocksOf(item.tokens);
    if (inside[0]?.type !== 'text') inside.unshift(paragraph([]));
    inside.forEach((block, at) => {
      if (block.type !== 'text') return void blocks.push(block);
      const indented = block.spans.map((span) => ({ ...span, text: span.text.replaceAll('\n', '\n   ') }));
      const spans = [{ text: at === 0 ? marker + box : '   ' }, ...indented];
      const last = blocks.at(-1);
      if (last?.type === 'text' && last.quote === block.quote) last.spans.push({ text: '\n' }, ...spans);
      else blocks.push({ ...block, spans });
    });
  });
  return blocks;
}

function tableOf(table: Tokens.Table): Block {
  const lines = table.raw.trim().split('\n');
  const cellsIn = (line: string): number =>
    line
      .trim()
      .replace(/^\||\|$/g, '')
      .split(/(?<!\\)\|/).length;
  // Markdown drops the cells that a row has over its header, as when code in a cell holds a bar.
  if (lines.some((line) => cellsIn(line) > table.header.length))
    return { type: 'code', language: '', text: lines.join('\n') };
  return {
    type: 'table',
    rows: [table.header, ...table.rows].map((row) => row.map((cell) => spansOf(cell.tokens, {}))),
  };
}

function spansOf(tokens: Token[], style: Style): Span[] {
  return (tokens as MarkedToken[]).flatMap((token): Span[] => {
    switch (token.type) {
      case 'strong':
        return spansOf(token.tokens, { ...style, bold: true });
      case 'em':
        return spansOf(token.tokens, { ...style, italic: true });
      case 'del':
        return token.raw.startsWith('~~')
          ? spansOf(token.tokens, { ...style, strike: true })
          : [{ ...style, text: token.raw }];
      case 'codespan':
        return [{ ...style, code: true, text: token.text }];
      case 'br':
        return [{ text: '\n' }];
      case 'escape':
        return [{ ...style, text: token.text }];
      case 'link':
      case 'image':
        return linkOf(token, style);
      default:
        return [{ ...style, text: token.raw }];
    }
  });
}

/** Only a web address becomes a link. Any other, such as a file's path or `tg://user`, is written out. */
function linkOf(token: Tokens.Link | Tokens.Image, style: Style): Span[] {
  const { href, text, title } = token;
  const isWeb = /^https?:\/\/[^\s<>]{1,1000}$/i.test(href) && URL.canParse(href);
  const labelStyle = isWeb ? { ...style, href } : style;
  const label =
    token.type === 'link' && text !== '' ? spansOf(token.tokens, labelStyle) : [{ ...labelStyle, text: text || href }];
  const shown = isWeb || text === '' || href === text || href === `mailto:${text}`;
  const notes = [shown ? null : href, title].filter((note) => note);
  return notes.length === 0 ? label : [...label, { ...style, text: ` (${notes.join(', ')})` }];
}
