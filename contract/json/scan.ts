/** Checks JSON and makes it compact without building its value. It stops at the first byte past a bound. */
import { Refusal } from '../refusal';
import { BAD_STRING, Cursor, isDigit, UNIT } from './cursor';
import { Members } from './members';
import { Outline } from './outline';

export interface Bounds {
  /** Counted as compact JSON in UTF-8. */
  maxBytes: number;
  maxDepth: number;
  /** The words of the refusal past `maxBytes`. */
  tooLarge: string;
}

/** No code unit takes more as JSON than its `\u` escape. */
const MOST_BYTES_PER_UNIT = 6;
/** What a backslash and one character stand for, by that character. */
const SHORT_ESCAPES = Array.from({ length: 0x80 }, (_, unit) =>
  '"\\/\b\f\n\r\t'.charCodeAt('"\\/bfnrt'.indexOf(String.fromCharCode(unit))),
).map((unit) => (Number.isNaN(unit) ? -1 : unit));
/** How `JSON.stringify` writes each ASCII character. */
const SPELLINGS = Array.from({ length: 0x80 }, (_, unit) => JSON.stringify(String.fromCharCode(unit)).slice(1, -1));

/** Throws what `parseJson` would, but for a repeated key, which `Outline.canonical` finds. */
export function scanJson(text: string, bounds: Bounds): Outline {
  const cursor = new Cursor(text);
  const outline = scanValue(cursor, bounds);
  cursor.end();
  return outline;
}

/** Moves the cursor past one value. */
export function scanValue(cursor: Cursor, bounds: Bounds): Outline {
  return new Scanner(cursor, bounds).outline();
}

class Scanner {
  private readonly bytes: Buffer;
  private readonly members: Members;
  private size = 0;

  constructor(
    private readonly cursor: Cursor,
    private readonly bounds: Bounds,
  ) {
    // Pages that are never written cost nothing, and a write past the end is dropped.
    this.bytes = Buffer.alloc(Math.min(bounds.maxBytes, MOST_BYTES_PER_UNIT * (cursor.text.length - cursor.at)));
    this.members = new Members(this.bytes.length);
  }

  outline(): Outline {
    this.value(0);
    return new Outline(this.bytes.subarray(0, this.size), this.members, this.cursor);
  }

  private value(depth: number): void {
    const { cursor } = this;
    const first = cursor.peek();
    if (first === UNIT.quote) this.string(false);
    else if (first !== UNIT.openObject && first !== UNIT.openArray) this.scalar();
    else {
      if (depth >= this.bounds.maxDepth) cursor.refuse(`it is nested more than ${this.bounds.maxDepth} levels deep`);
      this.copy(first);
      if (first === UNIT.openObject) this.object(depth + 1);
      else this.array(depth + 1);
    }
    this.checkSize();
  }

  private object(depth: number): void {
    const { cursor, members } = this;
    if (this.copy(UNIT.closeObject)) return;
    do {
      if (cursor.peek() !== UNIT.quote) cursor.expected('a key in double quotes');
      const member = members.open(this.size, cursor.at);
      this.string(true);
      if (!this.copy(UNIT.colon)) cursor.expected('":"');
      this.value(depth);
      members.close(member, this.size);
    } while (this.copy(UNIT.comma));
    if (!this.copy(UNIT.closeObject)) cursor.expected('"," or "}"');
  }

  private array(depth: number): void {
    if (this.copy(UNIT.closeArray)) return;
    do this.value(depth);
    while (this.copy(UNIT.comma));
    if (!this.copy(UNIT.closeArray)) this.cursor.expected('"," or "]"');
  }

  private scalar(): void {
    const { cursor } = this;
    const start = cursor.at;
    cursor.skipScalar();
    this.checkSize(cursor.at - start);
    for (let at = start; at < cursor.at; at++) this.put(cursor.unit(at));
  }

  /** Spells it as `JSON.stringify` does. */
  private string(isKey: boolean): void {
    const { cursor, members } = this;
    const start = cursor.at;
    this.copy(UNIT.quote);
    /** The first half of a surrogate pair, until the next unit shows whether it has a second. */
    let high = 0;
    while (cursor.unit(cursor.at) !== UNIT.quote) {
      const unit = this.nextUnit(start);
      if (isKey) members.addToKey(unit);
      if (high !== 0 && unit >= 0xdc00 && unit <= 0xdfff) {
        this.putPair(high, unit);
        high = 0;
      } else {
        if (high !== 0) this.putUnit(high);
        high = unit >= 0xd800 && unit <= 0xdbff ? unit : 0;
        if (high === 0) this.putUnit(unit);
      }
      this.checkSize();
    }
    if (high !== 0) this.putUnit(high);
    this.copy(UNIT.quote);
  }

  /** One unit of the string that began at `start`, with its escape undone. */
  private nextUnit(start: number): number {
    const { cursor } = this;
    let unit = cursor.unit(cursor.at++);
    if (unit >= 0x20 && unit !== UNIT.backslash) return unit;
    if (unit === -1) cursor.refuse('this string is never closed', start);
    const letter = unit === UNIT.backslash ? cursor.unit(cursor.at++) : 0;
    if (letter !== UNIT.u) unit = SHORT_ESCAPES[letter] ?? -1;
    else for (let digits = (unit = 0); digits < 4; digits++) unit = (unit << 4) | hexValue(cursor.unit(cursor.at++));
    return unit < 0 ? cursor.refuse(BAD_STRING, start) : unit;
  }

  private putUnit(unit: number): void {
    if (unit < 0x80) {
      if (unit >= 0x20 && unit !== UNIT.quote && unit !== UNIT.backslash) this.put(unit);
      else this.putAscii(SPELLINGS[unit] ?? '');
    } else if (unit < 0x800) {
      this.put(0xc0 | (unit >> 6));
      this.putTail(unit);
    } else if (unit >= 0xd800 && unit <= 0xdfff) {
      this.putAscii('\\u');
      for (let shift = 12; shift >= 0; shift -= 4) this.put('0123456789abcdef'.charCodeAt((unit >> shift) & 0xf));
    } else {
      this.put(0xe0 | (unit >> 12));
      this.putTail(unit >> 6);
      this.putTail(unit);
    }
  }

  private putPair(high: number, low: number): void {
    const point = 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
    this.put(0xf0 | (point >> 18));
    for (let shift = 12; shift >= 0; shift -= 6) this.putTail(point >> shift);
  }

  /** A byte of UTF-8 after the first. */
  private putTail(bits: number): void {
    this.put(0x80 | (bits & 0x3f));
  }

  private putAscii(text: string): void {
    for (let at = 0; at < text.length; at++) this.put(text.charCodeAt(at));
  }

  /** Takes that mark if it comes next. */
  private copy(unit: number): boolean {
    if (!this.cursor.take(unit)) return false;
    this.put(unit);
    return true;
  }

  private put(byte: number): void {
    this.bytes[this.size++] = byte;
  }

  private checkSize(more = 0): void {
    if (this.size + more > this.bounds.maxBytes) throw new Refusal('invalid', this.bounds.tooLarge);
  }
}

/** -1 for anything but a hex digit. Its bits keep a number that it is shifted into negative. */
function hexValue(unit: number): number {
  if (isDigit(unit)) return unit - UNIT.zero;
  const lower = unit | 0x20;
  return lower >= 0x61 && lower <= 0x66 ? lower - 0x61 + 10 : -1;
}
