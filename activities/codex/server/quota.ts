/** The read-only quota call. It never reaches the model. */
import { z } from 'zod';
import type { GoodReading, QuotaReading, QuotaWindow } from '../../../contract/facts';
import { sha256 } from '../../os/sha256';
import { CodexError, type Connection } from './connection';
import type { CodexServer } from './server';

/** The limit that all models share. */
export const MAIN_LIMIT = 'codex';

const windowSchema = z.object({ usedPercent: z.number(), resetsAt: z.number().nullish() }).nullish();
const limitSchema = z.object({
  primary: windowSchema,
  secondary: windowSchema,
  credits: z.object({ hasCredits: z.boolean(), unlimited: z.boolean() }).nullish(),
  spendControlReached: z.boolean().nullish(),
  rateLimitReachedType: z.string().nullish(),
});
const replySchema = z.object({
  ordinaryUsageAllowed: z.boolean().nullish(),
  accountId: z.string().nullish(),
  rateLimits: limitSchema,
  rateLimitsByLimitId: z.record(z.string(), limitSchema).nullish(),
});
type Reply = z.infer<typeof replySchema>;

function askQuota(connection: Connection): Promise<Reply> {
  return connection.call('account/rateLimits/read', replySchema, undefined, 'lapse');
}

export function backendAnswers(connection: Connection): Promise<boolean> {
  return askQuota(connection).then(
    () => true,
    () => false,
  );
}

export class QuotaReader {
  private renewedLogin: string | null = null;

  constructor(private readonly server: CodexServer) {}

  async read(limitId = MAIN_LIMIT): Promise<QuotaReading> {
    try {
      const { connection } = await this.server.connectAfresh();
      const at = Date.now();
      const reply = await askQuota(connection).catch((error: unknown) => this.withNewToken(connection, error));
      return readingOf(reply, limitId, at);
    } catch (error) {
      const impossible = error instanceof CodexError && error.message.includes('authentication required');
      return { at: Date.now(), result: impossible ? 'impossible' : 'failed', status: statusOf(error) };
    }
  }

  /** For this call Codex neither renews its token nor picks up one that another Codex wrote, unless it is told to. */
  private async withNewToken(connection: Connection, error: unknown): Promise<Reply> {
    if (statusOf(error) !== 401 || this.renewedLogin === this.server.login.fingerprint) throw error;
    await connection.call('account/read', z.unknown(), { refreshToken: true }, 'lapse');
    this.renewedLogin = this.server.login.fingerprint;
    return askQuota(connection);
  }
}

function statusOf(error: unknown): number | undefined {
  return (error instanceof CodexError && Number(/\b([45]\d\d) [A-Z]/.exec(error.message)?.[1])) || undefined;
}

/** The verdict is on the main limit, so another one is judged by its windows alone. */
function readingOf(reply: Reply, wanted: string, at: number): GoodReading {
  const bucket = wanted === MAIN_LIMIT ? undefined : reply.rateLimitsByLimitId?.[wanted];
  const windows = (['primary', 'secondary'] as const).flatMap((name): QuotaWindow[] => {
    const window = (bucket ?? reply.rateLimits)[name];
    const id = `${bucket ? wanted : MAIN_LIMIT}/${name}`;
    return window
      ? [{ id, usedPercent: window.usedPercent, resetsAt: window.resetsAt ? window.resetsAt * 1000 : null }]
      : [];
  });
  const { spendControlReached, rateLimitReachedType, credits: balance } = reply.rateLimits;
  const verdict = reply.ordinaryUsageAllowed ?? null;
  const credits = !!balance && (balance.hasCredits || balance.unlimited);
  const reached = credits ? /^workspace_.*_limit_reached$/ : /^workspace_/;
  const capped = spendControlReached === true || reached.test(rateLimitReachedType ?? '');
  return {
    at,
    result: 'read',
    account: reply.accountId ? sha256(reply.accountId).slice(0, 16) : null,
    allowed: bucket ? null : verdict,
    windows,
    credits,
    capped: capped || (verdict === null && spendControlReached == null ? null : false),
  };
}
