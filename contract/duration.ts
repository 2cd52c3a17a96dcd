import ms from 'ms';

/** Null unless the text is a number with a unit, such as `90s` or `1.5h`. */
export function durationMs(text: string): number | null {
  const length = /^[\d.]{1,20} ?[a-z]{1,12}$/i.test(text) ? ms(text as ms.StringValue) : NaN;
  // Despite its type, `ms` gives undefined for a unit that it does not know.
  return Number.isFinite(length) ? length : null;
}
