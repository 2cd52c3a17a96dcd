/** What may stand before an opening fence: indentation, and the marker of a list item. */
const BEFORE_OPENING = /[ \t\-*+.)\d]/;
/** A fence that is indented further than this beyond the opening one is content. */
const INDENT_SLACK = 3;

interface Fence {
  marker: string;
  length: number;
  column: number;
}

/** Follows Markdown's code fences through a text, one character at a time. */
export class CodeFences {
  private open: Fence | null = null;
  /** The run of backticks or tildes that leads this line, for as long as the line may be a fence. */
  private run: Fence | null = null;
  private phase: 'indent' | 'run' | 'rest' = 'indent';
  private column = 0;

  /** Whether the last character was in a fence, or on the line that opens one. */
  get inside(): boolean {
    return this.open !== null || (this.run !== null && this.run.length >= 3);
  }

  feed(character: string): void {
    if (character === '\n' || character === '\r') this.endLine();
    else if (this.phase === 'indent') this.feedIndent(character);
    else if (this.run !== null) this.feedFence(this.run, character);
  }

  private feedIndent(character: string): void {
    if (character === '`' || character === '~') {
      this.run = { marker: character, length: 1, column: this.column };
      this.phase = 'run';
    } else if (this.open === null ? BEFORE_OPENING.test(character) : isBlank(character)) {
      this.column += character === '\t' ? 4 : 1;
    } else {
      this.phase = 'rest';
    }
  }

  private feedFence(run: Fence, character: string): void {
    if (this.phase === 'run' && character === run.marker) {
      run.length++;
      return;
    }
    this.phase = 'rest';
    const isInlineCode = run.marker === '`' && character === '`';
    if (this.open === null ? isInlineCode : !isBlank(character)) this.run = null;
  }

  private endLine(): void {
    const { open, run } = this;
    if (run !== null && run.length >= 3) {
      if (open === null) this.open = run;
      else if (closes(run, open)) this.open = null;
    }
    this.run = null;
    this.phase = 'indent';
    this.column = 0;
  }
}

function closes(run: Fence, open: Fence): boolean {
  return run.marker === open.marker && run.length >= open.length && run.column <= open.column + INDENT_SLACK;
}

function isBlank(character: string): boolean {
  return character === ' ' || character === '\t';
}
