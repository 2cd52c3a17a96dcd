import { CodexError } from '../../../activities/codex/server/connection';
import { isFinalRefusal } from '../../../activities/codex/server/obstacles';

test.each([
  [true, -32600, 'Invalid request: reasoning_effort must not be empty'],
  [true, -32600, 'invalid value for `approval_policy`: `Never` is not in the allowed set [OnRequest]'],
  [true, -32602, 'Input exceeds the maximum length'],
  [false, -32600, 'failed to load configuration: config.toml:1:5: extra `=`, expected nothing'],
  [false, -32603, 'error creating thread: failed to load AGENTS.md instructions'],
  [false, -32600, 'words that no Codex has used yet'],
])('it is %s that the error %i, "%s", is final', (isFinal, code, message) => {
  expect(isFinalRefusal(new CodexError(code, message))).toBe(isFinal);
});
