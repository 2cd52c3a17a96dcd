/** Codex's errors, as obstacles that a turn can show. Each function is for a promise's `catch`. */
import { messageOf } from '../../../contract/refusal';
import { Obstructed, Refused } from '../../runs/obstructed';
import { NO_DESCRIPTORS, readErrorText } from '../result/error-text';
import { CodexError } from './connection';

const INVALID_PARAMS = -32602;
/** Codex gives one code to a malformed request, to a config that is being edited, and to its own shutdown. */
const FINAL_WORDS = /^Invalid request: |remote image URLs|disallowed by requirements|not in the allowed set/;

/** Whether Codex is known to refuse the same request again, whatever happens meanwhile. */
export function isFinalRefusal(error: CodexError): boolean {
  return !NO_DESCRIPTORS.test(error.message) && (error.code === INVALID_PARAMS || FINAL_WORDS.test(error.message));
}

const BAD_CONFIG = /failed to (re)?load config|config\.toml|required MCP server|default_permissions/i;

export function codexDown(error: unknown): never {
  if (error instanceof Obstructed) throw error;
  const message = messageOf(error);
  if (NO_DESCRIPTORS.test(message)) {
    throw new Obstructed(
      'codex_down',
      'It has run out of file descriptors. If that lasts, raise `ulimit -n` for the host.',
    );
  }
  if (!BAD_CONFIG.test(message)) throw new Obstructed('codex_down', message);
  throw new Obstructed('host_error', `Codex cannot use its config.toml: ${readErrorText(message).sentence}`);
}

/** For a probe, where no refusal is final. Any other error passes. */
export function downIfRefused(error: unknown): never {
  if (error instanceof CodexError) codexDown(error);
  throw error;
}

/** For sending a run, where a refusal may be final. Any other error passes. */
export function obstructedIfRefused(error: unknown): never {
  if (error instanceof CodexError && isFinalRefusal(error))
    throw new Refused(error.message, readErrorText(error.message).sentence);
  downIfRefused(error);
}
