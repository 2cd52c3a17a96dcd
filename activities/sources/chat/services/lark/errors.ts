import { z } from 'zod';
import { messageOf } from '../../../../../contract/refusal';
import { ChatError, networkError, type Trouble } from '../../chat-error';

/** The tenant token is missing, wrong or out of date. */
export const STALE_TOKEN = [99991661, 99991663, 99991664, 99991665, 99991668];

const TROUBLES: [Trouble, number[]][] = [
  ['limited', [99991400, 230020, 11232]],
  // The app is disabled, calls from an address that it may not use, has used up its month's calls, or is to try again.
  ['unavailable', [...STALE_TOKEN, 99991662, 99991401, 99991403, 234019]],
  // "The message is being sent."
  ['uncertain', [230049]],
  ['gone', [230011, 230019, 230110, 231003, 232009]],
  [
    'denied',
    [
      99991672, 99991679, 230002, 230006, 230013, 230018, 230027, 230035, 230038, 230050, 230053, 230073, 230101,
      230111,
    ],
  ],
];

export const verdictSchema = z.object({
  code: z.number().optional(),
  msg: z.string().optional(),
  message: z.string().optional(),
});

export const responseSchema = z.object({
  response: z.object({
    status: z.number(),
    headers: z.looseObject({ 'x-ogw-ratelimit-reset': z.coerce.number().optional() }),
    data: z.unknown(),
  }),
});

export function refusalOf(status: number, body: unknown, resetSeconds = 1): ChatError {
  const { code, msg, message } = verdictSchema.safeParse(body).data ?? {};
  const said = msg ?? message ?? '';
  const trouble =
    TROUBLES.find(([, codes]) => code !== undefined && codes.includes(code))?.[0] ?? troubleWithoutCode(status, said);
  return new ChatError(
    trouble,
    `${said} (${code === undefined ? `HTTP ${status}` : `code ${code}`})`.trim(),
    resetSeconds * 1000,
  );
}

function troubleWithoutCode(status: number, said: string): Trouble {
  if (status === 429) return 'limited';
  // The others come from a proxy on the way.
  if ([401, 403, 407].includes(status) && (status === 401 || said === '')) return 'unavailable';
  if (status >= 500 || status === 408 || /internal (server )?error/i.test(said)) return 'uncertain';
  return /message (is|was|has been) (withdrawn|recalled|deleted)/i.test(said) ? 'gone' : 'refused';
}

export function classifyLark(error: unknown): ChatError {
  const response = responseSchema.safeParse(error).data?.response;
  if (response) return refusalOf(response.status, response.data, response.headers['x-ogw-ratelimit-reset']);
  // The SDK's words when Lark refuses the app's secret, before the call itself is made.
  if (messageOf(error).startsWith('failed to get tenant_access_token'))
    return new ChatError('unavailable', messageOf(error));
  return networkError(error);
}
