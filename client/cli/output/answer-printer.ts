import type { TurnEvent } from '../../../contract/events';
import type { JsonValue } from '../../../contract/json';
import { endLine, flow, inert } from './terminal';
import { answerText } from './wording';

type Delta = Extract<TurnEvent, { type: 'delta' }>;

/** Puts a turn's replies on stdout, once each: exactly for a pipe, and inert and as they are written for a terminal. */
export class AnswerPrinter {
  private item: string | null = null;
  /** What has come of the message `item`, if it may be the answer. */
  private streamed = '';
  /** The messages that were streamed before that one. The reply begins with those that were parts of it. */
  private earlier: string[] = [];
  /** A carriage return that may be the first half of a line ending. */
  private held = '';

  delta({ item, phase, text }: Delta, verbose = false): void {
    if (item !== this.item && this.streamed.trim() !== '') this.earlier.push(this.streamed.trim());
    if (item !== this.item) this.begin(item);
    if (phase === 'commentary') {
      if (process.stderr.isTTY || verbose) flow(process.stderr, this.cooked(text), 'dim');
    } else if (process.stdout.isTTY) {
      this.streamed += text;
      flow(process.stdout, this.cooked(text));
    }
  }

  reply(answer: JsonValue): void {
    const text = answerText(answer);
    if (!process.stdout.isTTY) {
      endLine();
      process.stdout.write(text === '' || text.endsWith('\n') ? text : `${text}\n`);
      return;
    }
    // Deltas give the start of a message, and perhaps no more. The reply may lack the white space around it.
    const rest = this.earlier
      .splice(0)
      .reduce((left, part) => (left.startsWith(part) ? left.slice(part.length).trimStart() : left), text.trimStart());
    const [shown, whole] = [this.streamed.trimStart(), rest];
    if (shown !== '' && whole.startsWith(shown)) flow(process.stdout, this.cooked(whole.slice(shown.length)));
    else if (shown.trimEnd() !== whole.trimEnd()) {
      endLine();
      flow(process.stdout, inert(whole === text.trimStart() ? text : whole));
    }
    this.begin(null);
  }

  private begin(item: string | null): void {
    endLine();
    this.item = item;
    this.streamed = '';
    this.held = '';
  }

  private cooked(piece: string): string {
    const text = this.held + piece;
    this.held = text.endsWith('\r') ? '\r' : '';
    return inert(text.slice(0, text.length - this.held.length));
  }
}
