import { Refusal } from '../refusal';

const LITERALS = ['true', 'false', 'null'] as const;

export const BAD_STRING = 'this string has a bad escape, or a line break or control character that is not escaped';

/** A place in a JSON text, and the refusals that name it. */
export class Cursor {
  at: number;

  constructor(readonly text: string) {
    // Some editors begin a file with a byte order mark.
    this.at = text.startsWith('\uFEFF') ? 1 : 0;
  }

  /** The code unit at a place, or -1 past the end. */
  unit(at: number): number {
    return at < this.text.length ? this.text.charCodeAt(at) : -1;
  }

  /** The next code unit that is not white space. */
  peek(): number {
    let next = this.unit(this.at);
    while (next === 0x20 || next === 0x0a || next === 0x0d || next === 0x09) next = this.unit(++this.at);
    return next;
  }

  take(unit: number): boolean {
    if (this.peek() !== unit) return false;
    this.at++;
    return true;
  }

  /** Moves past a number, `true`, `false` or `null`. */
  skipScalar(): void {
    const whole = this.unit(this.at) === UNIT.minus ? this.at + 1 : this.at;
    let end = this.unit(whole) === UNIT.zero ? whole + 1 : this.afterDigits(whole);
    if (end === whole) return this.skipLiteral();
    if (this.unit(end) === UNIT.dot && isDigit(this.unit(end + 1))) end = this.afterDigits(end + 1);
    if (this.unit(end) === UNIT.e || this.unit(end) === UNIT.E) {
      const sign = this.unit(end + 1);
      const power = sign === UNIT.plus || sign === UNIT.minus ? end + 2 : end + 1;
      if (isDigit(this.unit(power))) end = this.afterDigits(power);
    }
    this.at = end;
  }

  end(): void {
    if (this.peek() !== -1) this.expected('the end of the text');
  }

  expected(what: string): never {
    const found = /^(?:-?\w+|.)/su.exec(this.text.slice(this.at, this.at + 20))?.[0];
    this.refuse(`expected ${what}, found ${found === undefined ? 'the end of the text' : JSON.stringify(found)}`);
  }

  repeated(key: string, at: number): never {
    this.refuse(`the key ${JSON.stringify(key.slice(0, 80))} is repeated`, at);
  }

  refuse(cause: string, at = this.at): never {
    let line = 1;
    let lineStart = 0;
    for (let index = 0; index < at; index++) {
      if (this.text.charCodeAt(index) !== 0x0a) continue;
      line++;
      lineStart = index + 1;
    }
    throw new Refusal('invalid', `Invalid JSON at line ${line}, column ${at - lineStart + 1}: ${cause}.`);
  }

  private skipLiteral(): void {
    const literal = LITERALS.find((word) => this.text.startsWith(word, this.at));
    if (literal === undefined) this.expected('a value');
    this.at += literal.length;
  }

  private afterDigits(from: number): number {
    let at = from;
    while (isDigit(this.unit(at))) at++;
    return at;
  }
}

export const UNIT = {
  quote: 0x22,
  plus: 0x2b,
  comma: 0x2c,
  minus: 0x2d,
  dot: 0x2e,
  zero: 0x30,
  colon: 0x3a,
  E: 0x45,
  openArray: 0x5b,
  backslash: 0x5c,
  closeArray: 0x5d,
  e: 0x65,
  u: 0x75,
  openObject: 0x7b,
  closeObject: 0x7d,
} as const;

export function isDigit(unit: number): boolean {
  return unit >= 0x30 && unit <= 0x39;
}
