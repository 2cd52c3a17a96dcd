export interface QuotaWindow {
  usedPercent: number;
  /** Unix seconds. */
  resetsAt: number;
  windowMinutes?: number;
}

/** What the quota endpoint reports. It does not decide what the script answers. */
export interface Quota {
  /** `null` is a reading from which Codex cannot tell. */
  allowed: boolean | null;
  /** By default the caller's own. Codex distrusts a reading for another account. */
  accountId?: string;
  primary?: QuotaWindow;
  secondary?: QuotaWindow;
  /** Whether there are bought credits, which `allowed` does not cover. */
  credits?: boolean;
  /** Whether the workspace has reached its spend cap. */
  spendCapReached?: boolean;
  /** Such as `workspace_owner_credits_depleted`. */
  reachedType?: string;
  /** The models that have a limit of their own. */
  buckets?: QuotaBucket[];
}

export interface QuotaBucket extends Pick<Quota, 'allowed' | 'primary' | 'secondary'> {
  /** What a refusal names it by, such as `codex_spark`. */
  id: string;
  name: string;
}

export const USER_ID = 'user-1';

export function usageReply(quota: Quota, callerAccountId: string | null): unknown {
  return {
    plan_type: 'pro',
    account_id: quota.accountId ?? callerAccountId,
    // Codex reports "unknown" for a reading that names no user.
    user_id: quota.allowed === null ? undefined : USER_ID,
    rate_limit: limitReply(quota),
    credits:
      quota.credits === undefined
        ? undefined
        : { has_credits: quota.credits, unlimited: false, balance: quota.credits ? '25' : '0' },
    spend_control: quota.spendCapReached === undefined ? undefined : { reached: quota.spendCapReached },
    rate_limit_reached_type: quota.reachedType && { type: quota.reachedType },
    additional_rate_limits: quota.buckets?.map((bucket) => ({
      limit_name: bucket.name,
      metered_feature: bucket.id,
      rate_limit: limitReply(bucket),
    })),
  };
}

function limitReply({ allowed, primary, secondary }: Quota): unknown {
  return {
    allowed: allowed === true,
    limit_reached: allowed === false,
    primary_window: primary && windowReply(primary, 5 * 60),
    secondary_window: secondary && windowReply(secondary, 7 * 24 * 60),
  };
}

function windowReply(window: QuotaWindow, usualMinutes: number): unknown {
  return {
    used_percent: window.usedPercent,
    limit_window_seconds: (window.windowMinutes ?? usualMinutes) * 60,
    reset_after_seconds: Math.max(0, Math.round(window.resetsAt - Date.now() / 1000)),
    reset_at: Math.round(window.resetsAt),
  };
}
