/** Codex's errors quote whatever a server sent. These read them, and make one sentence that a person can take in. */
import { z } from 'zod';
import { parseOrNull } from '../../os/parse-or-null';

const detailSchema = z.union([
  z.string().transform((message) => ({ message })),
  z.object({ message: z.string().nullish(), code: z.unknown().optional(), param: z.unknown().optional() }),
]);
const bodySchema = z.object({
  error: detailSchema.nullish(),
  detail: detailSchema.nullish(),
  message: z.string().nullish(),
});

const PAGE = /<(!doctype|\?xml|html|head|body|title|h1|center|script|div|meta)\b/i;
const STATUS = /^(?:unexpected status|exceeded retry limit, last status:) (\d{3})(?: [A-Z][\w '-]*| <[^>]*>)?(?::|,|$)/;
/** What Codex appends for whoever debugs the backend. */
const TRAILER = /, (url|cf-ray|request id|auth error(?: code)?): .*$/s;
const MAX_LENGTH = 300;

export const NO_DESCRIPTORS = /too many open files|\bE[MN]FILE\b|os error 2[34]\b/i;

export interface ErrorText {
  sentence: string;
  /** Who answered: the provider's API speaks JSON, and a CDN or a proxy shows a page. */
  body: 'json' | 'page' | null;
}

export function readErrorText(message: string): ErrorText {
  const [lead = '', status] = STATUS.exec(message) ?? [];
  const rest = message
    .slice(lead.length)
    .replace(TRAILER, '')
    .replace(/^ request id: .*/s, '')
    .trim();
  const answered = status === undefined ? '' : `The provider answered ${status}`;
  const said = (text: string): string => sentenceOf([answered, text].filter(Boolean).join(': '));
  const start = rest.search(/\[?\{\s*["}]/);
  const page = rest.search(PAGE);
  if (page >= 0 && (start < 0 || page < start)) {
    const what = status === undefined ? 'an error' : `status ${status}`;
    return { sentence: `A web page with ${what} came in place of the provider's answer.`, body: 'page' };
  }
  if (start < 0) return { sentence: said(rest), body: null };
  const body = parseOrNull(bodySchema, rest.slice(start, rest.lastIndexOf('}') + 1));
  const inner = body?.error?.message ?? body?.detail?.message ?? body?.message;
  const words = inner ? readErrorText(inner).sentence : rest.slice(0, start).replace(/[:\s]+$/, '');
  return { sentence: said(words), body: 'json' };
}

function sentenceOf(text: string): string {
  const line = text.replace(/\s+/g, ' ').trim() || 'The provider refused the request and gave no reason';
  const cut = line.length > MAX_LENGTH ? `${line.slice(0, MAX_LENGTH).toWellFormed()}…` : line;
  return cut
    .replace(/^[a-z]+\b(?![_.])/, (word) => word.charAt(0).toUpperCase() + word.slice(1))
    .replace(/(?<![.!?…])$/, '.');
}

const UNIT_MS: Record<string, number | undefined> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** "Please try again in 1m30.5s", or "in 20 seconds". */
export function retryDelayIn(message: string): number | null {
  const span = /(?:try again in|retry after) ((?:[\d.]+ ?[a-z]+)+)/i.exec(message)?.[1] ?? '';
  const parts = [
    ...span
      .toLowerCase()
      .replace(/milli\w*/, 'ms')
      .matchAll(/([\d.]+) ?(ms|[smh])/g),
  ];
  return parts.reduce((sum, [, count, unit = '']) => sum + Number(count) * (UNIT_MS[unit] ?? 0), 0) || null;
}

/**
 * Codex gives a usage limit's own reset time only in words, in local time and to the minute: "try again at 11:26 AM",
 * or "at Dec 27th, 2026 12:26 PM". The end of that minute is the first moment that is surely not too early.
 */
export function resetTimeIn(message: string, failedAt: number): number | null {
  const [, day, year, time] = /try again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d+:\d\d [AP]M)/i.exec(message) ?? [];
  const date = day === undefined ? new Date(failedAt).toDateString() : `${day} ${year ?? ''}`;
  return time === undefined ? null : Date.parse(`${date} ${time}`) + 60_000 || null;
}
