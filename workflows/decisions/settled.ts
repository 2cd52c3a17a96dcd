import {
  type Effect,
  ITEM_RULES,
  ITEM_STATES,
  type ItemRule,
  type ItemState,
  type ItemType,
  TYPES_THAT_USED_TO_HOLD,
} from '../../contract/effects';

/** What `timeout` exits with when it gave up on its command, or itself failed. */
const TIMEOUT_EXIT_CODES = [124, 125];
/** What git exits with for its own errors. Above it, a shell reports that a signal ended the command. */
const LAST_OWN_EXIT_CODE = 128;

/**
 * Null if the effect is known to have ended, else a sentence that says why not. Settled means ended, not succeeded, and
 * never permits doing it again.
 */
export function whyUnsettled(effect: Effect): string | null {
  const { type, label, itemless } = effect;
  const named = (kind: string, doubt: string | null): string | null =>
    doubt === null ? null : `The ${kind}${label === '' ? '' : ` "${label}"`} ${doubt}.`;
  switch (ruleOf(effect)) {
    case 'harmless':
      return null;
    case 'timed':
      return named(`${type} step`, hasEnded(effect) ? null : 'has no recorded end');
    case 'command':
      return named('command', doubtAboutCommand(effect));
    case 'patch':
      // Codex makes a patch's item before it writes, so one with none was rejected or never reached.
      return named('file change', itemless || stateOf(effect) === 'declined' ? null : doubtAboutStatus(effect));
    case 'mcp_call':
      return named('MCP call', doubtAboutStatus(effect));
    case 'other_thread':
      return 'A sub-agent took part, and Turnkeep cannot see whether its work has ended.';
    case 'other_client':
    case null:
      return named(`${type} step`, 'is of a kind whose end Turnkeep cannot judge');
  }
}

/** Whether it has settled now, and held under the first release's rule, by which open workflows replay. */
export function usedToHold(effect: Effect): boolean {
  const { type, exitCode, itemless } = effect;
  if (whyUnsettled(effect) !== null) return false;
  if (ruleOf(effect) === 'command' && stateOf(effect) === 'failed' && exitCode === LAST_OWN_EXIT_CODE) return true;
  if (ruleOf(effect) === 'patch' && stateOf(effect) === 'declined') return true;
  return itemless ?? TYPES_THAT_USED_TO_HOLD.includes(type);
}

function ruleOf({ type }: Effect): ItemRule | null {
  return Object.hasOwn(ITEM_RULES, type) ? ITEM_RULES[type as ItemType] : null;
}

function stateOf({ status }: Effect): ItemState | null {
  return typeof status === 'string' && Object.hasOwn(ITEM_STATES, status) ? (ITEM_STATES[status] ?? null) : null;
}

function hasEnded(effect: Effect): boolean {
  return typeof effect.completedAtMs === 'number' && stateOf(effect) !== 'running';
}

function doubtAboutStatus(effect: Effect): string | null {
  const { status } = effect;
  switch (stateOf(effect)) {
    case 'completed':
      return null;
    case 'running':
      return 'is still running';
    case 'declined':
      return 'was declined';
    case 'failed':
      return 'failed, and may be partly done';
    case null:
      return status === null ? 'has no recorded status' : `has the unknown status ${JSON.stringify(status)}`;
  }
}

/** A failed command has settled only if it exited by itself, and Codex saw all of that. */
function doubtAboutCommand(effect: Effect): string | null {
  const { startedAtMs, completedAtMs, hasOutput, itemless } = effect;
  // With no item it failed at once or was never reached. One that goes on is counted as in the background.
  if (itemless) return stateOf(effect) === 'failed' ? doubtAboutExit(effect) : null;
  if (stateOf(effect) !== 'failed') return doubtAboutStatus(effect);
  const doubt = doubtAboutExit(effect);
  if (doubt !== null) return doubt;
  if (typeof startedAtMs !== 'number' || typeof completedAtMs !== 'number') return 'has no recorded start and end';
  if (startedAtMs > completedAtMs) return 'is recorded as ending before it began';
  return hasOutput ? null : 'has no recorded output';
}

function doubtAboutExit({ exitCode }: Effect): string | null {
  if (typeof exitCode !== 'number' || !Number.isInteger(exitCode)) return 'failed without an exit code';
  if (exitCode === 0) return 'failed, yet has exit code 0';
  if (exitCode < 0) return `did not exit by itself (exit code ${exitCode})`;
  if (TIMEOUT_EXIT_CODES.includes(exitCode)) return `may have timed out (exit code ${exitCode})`;
  return exitCode > LAST_OWN_EXIT_CODE ? `may have been killed (exit code ${exitCode})` : null;
}
