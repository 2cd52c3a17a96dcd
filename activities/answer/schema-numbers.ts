import { isJsonObject, type JsonNumber, type JsonValue } from '../../contract/json';

/** The largest doubles that have a fraction lie just under this. */
const NO_FRACTIONS_FROM = 2 ** 52;

/**
 * Turns documents into the plain values that a validator takes. Rounding alone would make two large integers equal, and
 * a long fraction whole. So each number gets a stand-in that is whole only if it is, and large integers keep their order.
 */
export function withPlainNumbers(documents: JsonValue[]): unknown[] {
  const large = new Set<bigint>();
  mapNumbers(documents, (number) => {
    const integer = largeInteger(number);
    if (integer !== null) large.add(integer);
    return 0;
  });
  const standIns = new Map<bigint | null, number>();
  let previous = -Number.MAX_VALUE;
  for (const integer of [...large].sort((a, b) => (a < b ? -1 : 1))) {
    previous = Number(integer) > previous ? Number(integer) : justAbove(previous);
    standIns.set(integer, previous);
  }
  return documents.map((document) =>
    mapNumbers(document, (number) => standIns.get(largeInteger(number)) ?? nearest(number)),
  );
}

function mapNumbers(value: JsonValue, map: (number: number | JsonNumber) => number): unknown {
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
  if (Array.isArray(value)) return value.map((item) => mapNumbers(item, map));
  if (!isJsonObject(value)) return map(value);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapNumbers(item, map)]));
}

/** The exact value of an integer that is too large to be safe, yet not beyond a double's range. */
function largeInteger(number: number | JsonNumber): bigint | null {
  const rounded = Number(number);
  if (!Number.isInteger(rounded) || Number.isSafeInteger(rounded)) return null;
  const { digits, exponent } = decimal(number);
  return exponent < 0 ? null : BigInt(digits) * 10n ** BigInt(exponent);
}

function nearest(number: number | JsonNumber): number {
  const rounded = Number(number);
  if (typeof number === 'number' || !Number.isInteger(rounded) || decimal(number).exponent >= 0) return rounded;
  const sign = String(number).startsWith('-') ? -1 : 1;
  return sign * (Math.abs(rounded) < NO_FRACTIONS_FROM / 4 ? justAbove(Math.abs(rounded)) : NO_FRACTIONS_FROM - 0.5);
}

/** The number as digits × 10^exponent, with no trailing zero in the digits. It is whole unless the exponent is negative. */
function decimal(number: number | JsonNumber): { digits: string; exponent: number } {
  const [mantissa = '', power = '0'] = String(number).split(/e/i);
  const [whole = '', fraction = ''] = mantissa.split('.');
  const all = whole + fraction;
  let end = all.length;
  while (all[end - 1] === '0') end--;
  const digits = all.slice(0, end);
  if (digits === '' || digits === '-') return { digits: '0', exponent: 0 };
  return { digits, exponent: Number(power) + whole.length - end };
}

function justAbove(double: number): number {
  return double + Math.max(Math.abs(double) * Number.EPSILON, Number.MIN_VALUE);
}
