import type { FailureCause } from '../../../contract/states';

/** What happened, and what the user can do. */
export type Words = [detail: string | null, next: string | null];

const WAY_OUT: Record<FailureCause, string> = {
  content_filter: 'Reword the request, in a new conversation if the filter objects to an earlier turn.',
  output_limit: 'Ask for a shorter answer, or for the work in smaller steps.',
  policy: 'Reword the request, in a new conversation if the objection is to an earlier turn.',
  hook: "Change the request, or the hook in Codex's config.",
  other_account: 'Start a new conversation, or log in with the account that began this one.',
  schema: 'Give each object in the schema "additionalProperties": false, and list all its keys under "required".',
  plan: 'Change the plan, or run `codex login` with another account.',
  model: "Name another model in turnkeep.yaml, or in Codex's config.",
  descriptors: 'If that lasts, raise `ulimit -n` for the host.',
  thread_size: 'Start a new conversation, with a shorter request if this one is large.',
};

export function wayOutOf(cause: FailureCause | undefined): string | null {
  return cause === undefined ? null : WAY_OUT[cause];
}
