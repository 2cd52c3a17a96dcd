import { CodeFences } from './code-fences';

const OPEN = '<turnkeep>';
const CLOSE = '</turnkeep>';

/** Offsets into the answer. The content lies between the tags. */
export interface Block {
  proseEnd: number;
  contentStart: number;
  contentEnd: number;
}

/** The beginning of what may become a tag. */
interface PartialTag {
  spelling: typeof OPEN | typeof CLOSE;
  matched: number;
  proseEnd: number;
  afterBacktick: boolean;
}

/** What follows an opening tag: the block, if the answer ends with its closing tag. */
interface Candidate {
  proseEnd: number;
  contentStart: number;
  /** Set while a closing tag is the last thing seen. */
  contentEnd: number | null;
  afterBacktick: boolean;
  /** Quotes mean something only in content that begins as JSON does. */
  place: 'start' | 'text' | 'json' | 'string' | 'escape';
}

/**
 * Finds the report block in one pass, never looking back. The parser and the stream filter share it, so they cannot
 * disagree on where the prose ends.
 */
export class ReportScanner {
  private readonly fences = new CodeFences();
  private at = 0;
  private previous = '';
  /** Just past the last character that is not white space. */
  private textEnd = 0;
  private tag: PartialTag | null = null;
  private candidate: Candidate | null = null;

  /** Everything before this offset is prose, whatever may follow. */
  get certainProseEnd(): number {
    if (this.candidate !== null) return this.candidate.proseEnd;
    return this.tag?.spelling === OPEN ? this.tag.proseEnd : this.textEnd;
  }

  /** The block, if the answer ends here. */
  get block(): Block | null {
    if (this.candidate === null) return null;
    const { proseEnd, contentStart, contentEnd } = this.candidate;
    return contentEnd === null ? null : { proseEnd, contentStart, contentEnd };
  }

  feed(text: string): void {
    for (let index = 0; index < text.length; index++) {
      const character = text.charAt(index);
      this.at++;
      this.fences.feed(character);
      if (isWhiteSpace(character)) {
        this.feedWhiteSpace(character);
      } else {
        if (this.candidate !== null) this.feedCandidate(this.candidate, character);
        this.feedTag(character);
        this.textEnd = this.at;
      }
      this.previous = character;
    }
  }

  private feedWhiteSpace(character: string): void {
    this.tag = null;
    if (this.candidate === null || !isInString(this.candidate)) return;
    // No JSON string spans lines, so a stray quote cannot swallow a block further down.
    this.candidate.place = character === '\n' || character === '\r' ? 'json' : 'string';
  }

  private feedCandidate(candidate: Candidate, character: string): void {
    const goesOnAfterBlock = candidate.contentEnd !== null && !isInString(candidate);
    const isTagInInlineCode = candidate.afterBacktick && character === '`' && this.at === candidate.contentStart + 1;
    if (goesOnAfterBlock || isTagInInlineCode) this.candidate = null;
    candidate.contentEnd = null;
    candidate.place = placeAfter(candidate.place, character);
  }

  private feedTag(character: string): void {
    if (character === '<' && !this.fences.inside) {
      this.tag = { spelling: OPEN, matched: 1, proseEnd: this.textEnd, afterBacktick: this.previous === '`' };
      return;
    }
    const { tag, candidate } = this;
    if (tag === null) return;
    if (tag.matched === 1 && character === '/') tag.spelling = CLOSE;
    const matches = character === tag.spelling[tag.matched++];
    if (matches && tag.matched < tag.spelling.length) return;
    this.tag = null;
    if (!matches) return;
    if (tag.spelling === CLOSE) {
      // Also in a string: if the answer ends here, this was a block with a quote missing.
      if (candidate !== null) candidate.contentEnd = this.at - CLOSE.length;
    } else if (candidate === null || !isInString(candidate)) {
      const { proseEnd, afterBacktick } = tag;
      this.candidate = { proseEnd, contentStart: this.at, contentEnd: null, afterBacktick, place: 'start' };
    }
  }
}

function placeAfter(place: Candidate['place'], character: string): Candidate['place'] {
  switch (place) {
    case 'start':
      return character === '{' || character === '[' ? 'json' : 'text';
    case 'text':
      return 'text';
    case 'json':
      return character === '"' ? 'string' : 'json';
    case 'string':
      if (character === '\\') return 'escape';
      return character === '"' ? 'json' : 'string';
    case 'escape':
      return 'string';
  }
}

function isInString({ place }: Candidate): boolean {
  return place === 'string' || place === 'escape';
}

function isWhiteSpace(character: string): boolean {
  const code = character.charCodeAt(0);
  return (code <= 0x20 || code >= 0x7f) && character.trim() === '';
}
