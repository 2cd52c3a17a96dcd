import { ReportScanner } from './report-scanner';

/** Hides the report block from one streamed answer. What it returns adds up to the prose that `splitAnswer` finds. */
export class ReportFilter {
  private readonly scanner = new ReportScanner();
  private held = '';
  private releasedEnd = 0;

  /** Returns the text that has become certain to be prose. */
  push(delta: string): string {
    if (delta === '') return '';
    this.scanner.feed(delta);
    this.held += delta;
    const last = delta.charCodeAt(delta.length - 1);
    const wholeCharactersEnd = this.releasedEnd + this.held.length - (last >= 0xd800 && last <= 0xdbff ? 1 : 0);
    return this.release(Math.min(this.scanner.certainProseEnd, wholeCharactersEnd));
  }

  /** Returns what was held back and turned out to be prose. */
  end(): string {
    return this.release(this.scanner.block?.proseEnd ?? this.releasedEnd + this.held.length);
  }

  private release(end: number): string {
    const length = end - this.releasedEnd;
    // Slicing copies all that is held, which must not happen for each delta of a long block.
    if (length <= 0) return '';
    const released = this.held.slice(0, length);
    this.held = this.held.slice(length);
    this.releasedEnd = end;
    return released;
  }
}
