import { effectOf, effectOfItemless, ITEMLESS_PATCH } from '../../activities/codex/result/effects';
import { usedToHold, whyUnsettled } from '../../workflows/decisions/settled';

const failure = {
  type: 'commandExecution',
  command: 'make',
  status: 'failed',
  exitCode: 1,
  startedAtMs: 5,
  completedAtMs: 6,
  aggregatedOutput: 'error',
};
/** By way of JSON, as an effect reaches the workflow. */
const judge = (item) => whyUnsettled(JSON.parse(JSON.stringify(effectOf(item))));

test.each([
  { status: 'completed', exitCode: 0 },
  ...[1, 123, 126, 127, 128].map((exitCode) => ({ exitCode })),
  { startedAtMs: 6 },
  { startedAtMs: 0, completedAtMs: 0 },
  { aggregatedOutput: null },
  { aggregatedOutput: '' },
])('a command with %j has settled', (change) => {
  expect(judge({ ...failure, ...change })).toBeNull();
});

test.each([
  [{ exitCode: 124 }, 'timed out'],
  [{ exitCode: 125 }, 'timed out'],
  [{ exitCode: 129 }, 'killed'],
  [{ exitCode: 255 }, 'killed'],
  [{ exitCode: -1 }, 'did not exit by itself'],
  [{ exitCode: 0 }, 'exit code 0'],
  ...[undefined, null, true, false, '1', 1.5, [1], NaN].map((exitCode) => [{ exitCode }, 'without an exit code']),
  [{ startedAtMs: undefined }, 'no recorded start and end'],
  [{ completedAtMs: null }, 'no recorded start and end'],
  [{ startedAtMs: true }, 'no recorded start and end'],
  [{ startedAtMs: 7 }, 'ending before it began'],
  [{ aggregatedOutput: undefined }, 'no recorded output'],
  [{ aggregatedOutput: 1 }, 'no recorded output'],
  [{ status: 'declined' }, 'declined'],
  [{ status: 'inProgress' }, 'still running'],
  [{ status: 'paused' }, 'unknown status "paused"'],
  [{ status: undefined }, 'no recorded status'],
])('a command with %p holds', (change, reason) => {
  expect(judge({ ...failure, ...change })).toMatch(new RegExp(`^The command "make" .*${reason}`));
});

test.each([
  [{ type: 'fileChange', changes: [{ path: 'a.ts' }, { path: 'b.ts' }] }, 'file change "a.ts, b.ts"'],
  [{ type: 'mcpToolCall', server: 'mail', tool: 'send' }, 'MCP call "mail.send"'],
])('%j has settled when completed, and not when it failed or may still run', (item, name) => {
  expect(judge({ ...item, status: 'completed' })).toBeNull();
  for (const status of ['failed', 'inProgress', undefined]) {
    expect(judge({ ...failure, command: undefined, ...item, status })).toContain(name);
  }
});

test('a patch that was rejected before it wrote anything has settled', () => {
  expect([judge({ type: 'fileChange', status: 'declined' }), whyUnsettled(ITEMLESS_PATCH)]).toEqual([null, null]);
  expect(judge({ type: 'mcpToolCall', status: 'declined' })).toContain('declined');
});

test.each(['sleep', 'imageGeneration'])('%s has settled once it has ended', (type) => {
  for (const status of [undefined, 'completed', 'failed']) expect(judge({ type, status, completedAtMs: 6 })).toBeNull();
  expect(judge({ type, startedAtMs: 5 })).toContain('no recorded end');
  expect(judge({ type, status: 'in_progress', completedAtMs: 6 })).toContain('no recorded end');
});

test.each(['collabAgentToolCall', 'subAgentActivity', 'enteredReviewMode', 'exitedReviewMode'])(
  '%s always holds',
  (type) => {
    expect(judge({ type, status: 'completed', completedAtMs: 6 })).toContain('sub-agent');
  },
);

test.each([
  'hookPrompt',
  'functionCallOutput',
  'reasoning',
  'userMessage',
  'agentMessage',
  'webSearch',
  'imageView',
  'plan',
  'contextCompaction',
])('%s has always settled', (type) => expect(judge({ type })).toBeNull());

test.each(['dynamicToolCall', 'somethingNew', 'constructor'])('%s always holds', (type) => {
  expect(judge({ type, status: 'completed' })).toContain(type);
});

test.each([null, 'text', {}, { type: 1 }])('the unreadable item %j holds', (item) => {
  expect(judge(item)).toContain('unreadable');
});

test('a command that left no item is judged by its exit code, where that is known', () => {
  const itemless = (exitCode) => whyUnsettled(effectOfItemless({ command: 'touch x', exitCode }));
  for (const exitCode of [0, 1, 128, null]) expect(itemless(exitCode)).toBeNull();
  for (const exitCode of [-1, 124, 129]) expect(itemless(exitCode)).toContain('"touch x"');
});

test('what settles only under the newer rule is told from what always did, and from what holds', () => {
  const ended = (type, more = {}) => effectOf({ ...failure, type, ...more });
  const newly = [
    ...['sleep', 'imageGeneration', 'hookPrompt', 'functionCallOutput'].map((type) => ended(type)),
    ended('commandExecution', { exitCode: 128 }),
    ended('fileChange', { status: 'declined' }),
    effectOfItemless({ command: 'x', exitCode: 1 }),
    ITEMLESS_PATCH,
  ];
  const asBefore = [
    ...['reasoning', 'commandExecution', 'fileChange', 'somethingNew'].map((type) => ended(type)),
    ended('commandExecution', { status: 'completed', exitCode: 128 }),
    ended('fileChange', { status: 'completed' }),
  ];
  expect([...newly, ...asBefore].filter(usedToHold)).toEqual(newly);
});

test('a label is one line of at most 80 whole characters', () => {
  const label = (command) => effectOf({ ...failure, command }).label;
  expect(label('a\r\n\x1b b')).toBe('a b');
  expect(label('a'.repeat(80))).toBe('a'.repeat(80));
  expect(label('a'.repeat(81))).toBe(`${'a'.repeat(79)}…`);
  expect(label('😀'.repeat(41))).toBe(`${'😀'.repeat(39)}…`);
});
