import { messageOf } from '../../contract/refusal';

/** An editor empties or removes a file for a moment while it saves. That must not read as "all defaults". */
const EMPTY_GRACE_MS = 500;

/** The last good content of a file that a person edits. */
export class LiveFile<T> {
  value: T;
  error: string | null = null;
  private text: string | null;
  private emptySince: number | null = null;

  /** Throws if the file is bad to begin with, unless there is a `standIn` to begin with. */
  constructor(
    private readonly read: () => string,
    private readonly parse: (text: string) => T,
    standIn: string | null = null,
  ) {
    this.text = standIn ?? read();
    this.value = parse(this.text);
    // No editor is at work if the file was empty before this began.
    if (standIn !== null) this.emptySince = -Infinity;
  }

  /** Compares the text, since two quick edits can leave the same size and time. True if the value or error changed. */
  refresh(): boolean {
    let text: string | null = null;
    try {
      text = this.read();
      this.emptySince = text === '' ? (this.emptySince ?? performance.now()) : null;
      if (text === this.text) return false;
      if (this.emptySince !== null && performance.now() - this.emptySince < EMPTY_GRACE_MS) return false;
      this.value = this.parse(text);
      this.text = text;
      this.error = null;
      return true;
    } catch (error) {
      const before = this.error;
      this.text = text;
      this.error = messageOf(error);
      return this.error !== before;
    }
  }
}
