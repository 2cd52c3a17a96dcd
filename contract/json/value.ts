import { Refusal } from '../refusal';

export type JsonValue = null | boolean | number | string | JsonNumber | JsonValue[] | JsonObject;

export interface JsonObject {
  [key: string]: JsonValue;
}

const NUMBER_SYNTAX = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/;
const WHOLE_TEXT_IS_NUMBER = new RegExp(`^${NUMBER_SYNTAX.source}$`);

/** Reading and writing recurse, and this many levels fit on any stack. */
export const DEEPEST_NESTING = 512;

/** A registered symbol: no JSON key can forge it, and a second copy of this package knows it too. */
const BRAND = Symbol.for('turnkeep.JsonNumber');

/** A JSON number whose spelling a JavaScript number would lose, such as `1.0`, `-0` or `9007199254740993`. */
export class JsonNumber {
  constructor(readonly text: string) {
    if (!WHOLE_TEXT_IS_NUMBER.test(text)) {
      throw new Refusal('invalid', `${JSON.stringify(text.slice(0, 80))} is not a JSON number.`);
    }
  }

  get [BRAND](): true {
    return true;
  }

  /** The number as it was written. */
  toString(): string {
    return this.text;
  }

  /** The nearest JavaScript number. */
  valueOf(): number {
    return Number(this.text);
  }

  /** `JSON.stringify` can write only the nearest number. `stringifyJson` keeps the spelling. */
  toJSON(): number {
    return this.valueOf();
  }
}

export function isJsonNumber(value: unknown): value is JsonNumber {
  return typeof value === 'object' && value !== null && BRAND in value;
}

export function isJsonObject(value: JsonValue | undefined): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !isJsonNumber(value);
}

/** Valid, compact JSON that is carried as text. As a value, 16 MB of `[{},{},…]` would take twenty times its size. */
export class RawJson {
  constructor(
    readonly text: string,
    /** What `canonicalJson` gives for its value, if that is known. */
    readonly canonical?: string,
  ) {}
}
