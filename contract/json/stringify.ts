import { Refusal } from '../refusal';
import { parseJson } from './parse';
import type { Bounds } from './scan';
import { DEEPEST_NESTING, isJsonNumber, RawJson } from './value';

const UNBOUNDED: Bounds = { maxBytes: Infinity, maxDepth: DEEPEST_NESTING, tooLarge: '' };
/** A string that is built by adding is a tree of its pieces, many times its own size, so it is flattened this often. */
const CHUNK_LENGTH = 16_384;
/** Text that `JSON.stringify` would only put between quotes. */
const PLAIN = /^[ !#-[\]-\ud7ff]*$/;

/**
 * Writes JSON and loses nothing: a `JsonNumber`, a bigint and `-0` keep their spelling. An `undefined` property is left
 * out. Whatever else `JSON.stringify` would drop or change, such as `NaN` or a `Date`, throws a `Refusal`.
 */
export function stringifyJson(value: unknown, indent = 0): string {
  return new Writer(' '.repeat(indent), false, UNBOUNDED).document(value);
}

/** The same, but it throws a `Refusal` as soon as it is past a bound. */
export function stringifyWithin(value: unknown, bounds: Bounds): string {
  const text = new Writer('', false, bounds).document(value);
  if (Buffer.byteLength(text) > bounds.maxBytes) throw new Refusal('invalid', bounds.tooLarge);
  return text;
}

/** One text for all values that differ only in key order. Stored identities are hashes of it, so it must never change. */
export function canonicalJson(value: unknown): string {
  return new Writer('', true, UNBOUNDED).document(value);
}

class Writer {
  private readonly ancestors: object[] = [];
  private readonly path: (string | number)[] = [];
  private readonly chunks: string[] = [];
  private chunk = '';
  private bytes = 0;

  constructor(
    private readonly indent: string,
    private readonly sortKeys: boolean,
    private readonly bounds: Bounds,
  ) {}

  document(value: unknown): string {
    this.write(value);
    return this.chunks.join('') + this.chunk;
  }

  private write(value: unknown): void {
    switch (typeof value) {
      case 'string':
        return this.put(this.quoted(value));
      case 'boolean':
      case 'bigint':
        return this.put(String(value));
      case 'number':
        if (!Number.isFinite(value)) this.refuse(String(value));
        return this.put(Object.is(value, -0) ? '-0' : String(value));
      case 'object':
        if (value === null) return this.put('null');
        if (value instanceof RawJson) return this.raw(value);
        return isJsonNumber(value) ? this.put(value.text) : this.container(value);
      default:
        return this.refuse(value === undefined ? 'undefined' : `a ${typeof value}`);
    }
  }

  private raw({ text, canonical }: RawJson): void {
    this.put(this.sortKeys ? (canonical ?? canonicalJson(parseJson(text))) : text);
  }

  private container(value: object): void {
    const { ancestors, bounds } = this;
    if (ancestors.includes(value)) this.refuse('a value that contains itself');
    if (ancestors.length >= bounds.maxDepth) this.refuse(`more than ${bounds.maxDepth} levels of nesting`);
    ancestors.push(value);
    const isArray = Array.isArray(value);
    const count = isArray ? this.items(value) : this.properties(value as Record<string, unknown>);
    ancestors.pop();
    if (count === 0) this.put(isArray ? '[]' : '{}');
    else this.put(this.newLine() + (isArray ? ']' : '}'));
  }

  private items(array: unknown[]): number {
    for (let index = 0; index < array.length; index++) {
      this.put((index === 0 ? '[' : ',') + this.newLine());
      this.member(index, array[index]);
    }
    return array.length;
  }

  private properties(object: Record<string, unknown>): number {
    // Each realm has its own Object.prototype, so a plain object is known by the length of its chain.
    const prototype = Reflect.getPrototypeOf(object);
    if (prototype !== Object.prototype && prototype !== null && Reflect.getPrototypeOf(prototype) !== null) {
      this.refuse(`an instance of ${prototype.constructor.name}`);
    }
    const keys = Object.keys(object);
    let count = 0;
    for (const key of this.sortKeys ? keys.sort() : keys) {
      const value = object[key];
      if (value === undefined) continue;
      this.put((count++ === 0 ? '{' : ',') + this.newLine() + this.quoted(key) + (this.indent === '' ? ':' : ': '));
      this.member(key, value);
    }
    return count;
  }

  private member(key: string | number, value: unknown): void {
    this.path.push(key);
    this.write(value);
    this.path.pop();
  }

  private quoted(text: string): string {
    if (text.length > this.bounds.maxBytes) throw new Refusal('invalid', this.bounds.tooLarge);
    return PLAIN.test(text) ? `"${text}"` : JSON.stringify(text);
  }

  private newLine(): string {
    return this.indent === '' ? '' : `\n${this.indent.repeat(this.ancestors.length)}`;
  }

  private put(text: string): void {
    this.chunk += text;
    if (this.chunk.length < CHUNK_LENGTH) return;
    // Measuring it flattens it.
    this.bytes += Buffer.byteLength(this.chunk);
    if (this.bytes > this.bounds.maxBytes) throw new Refusal('invalid', this.bounds.tooLarge);
    this.chunks.push(this.chunk);
    this.chunk = '';
  }

  private refuse(what: string): never {
    const where = this.path.length === 0 ? '' : ` (at /${this.path.join('/').slice(0, 120)})`;
    throw new Refusal('invalid', `JSON cannot hold ${what}${where}.`);
  }
}
