import fc from 'fast-check';
import { AnswerPrinter } from '../../client/cli/output/answer-printer';
import { conversationFor } from '../../client/cli/conversation-name';
import { timeoutMsOf } from '../../client/cli/duration';
import { turnTable } from '../../client/cli/output/turn-table';
import { inert, jsonText, print } from '../../client/cli/output/terminal';
import { bareCommand } from '../../contract/shell-words';
import { shortPath } from '../../client/cli/output/wording';
import { NAME } from '../../contract/names';

const seeded = { seed: 20260101, numRuns: 300 };
const awkward = fc.string({ unit: fc.constantFrom(...'a \n\r\t\x1b\x07\x9b\x7f\u202e[é😀') });

function onTerminal(act, isTerminal = true) {
  let screen = '';
  const { isTTY } = process.stdout;
  const write = jest.spyOn(process.stdout, 'write').mockImplementation((text) => Boolean((screen += text)));
  process.stdout.isTTY = isTerminal;
  try {
    act(new AnswerPrinter());
  } finally {
    process.stdout.isTTY = isTTY;
    write.mockRestore();
  }
  return screen;
}

const delta = (item, text) => ({ type: 'delta', turn: 'c/1', item, phase: 'final_answer', text }) as const;

test('a terminal shows an answer once, however its deltas were cut and wherever they broke off', () => {
  fc.assert(
    fc.property(fc.array(awkward), fc.nat(), (rest, reach) => {
      const pieces = ['A', ...rest, 'Z'];
      const screen = onTerminal((printer) => {
        for (const piece of pieces.slice(0, reach % (pieces.length + 1))) printer.delta(delta('m', piece));
        printer.reply(pieces.join(''));
      });
      expect(screen).toBe(`${inert(pieces.join(''))}\n`);
    }),
    seeded,
  );
});

test('an answer that is not the message that was streamed is printed whole, on a line of its own', () => {
  const screen = onTerminal((printer) => {
    printer.delta(delta('cut-short', 'I think'));
    printer.reply('Done.');
  });
  expect(screen).toBe('I think\nDone.\n');
});

test('white space that the reply lacks does not double it', () => {
  const screen = onTerminal((printer) => {
    printer.delta(delta('m', '\nDone.\n\n'));
    printer.reply('Done.');
  });
  expect(screen).toBe('\nDone.\n\n');
});

test('inert text and JSON hold no control character, and the JSON keeps its value', () => {
  fc.assert(
    fc.property(awkward, (text) => {
      expect(inert(text) + jsonText(text)).not.toMatch(/[^\P{Cc}\t\n]|\u202e/u);
      expect(JSON.parse(jsonText(text))).toBe(text);
    }),
    seeded,
  );
});

test('any folder and agent give a legal conversation name', () => {
  const word = fc.string({ unit: 'grapheme', maxLength: 80, size: 'max' });
  fc.assert(
    fc.property(word, word, fc.boolean(), (folder, agent, isNew) => {
      expect(conversationFor(`/${folder}`, { agent, new: isNew })).toMatch(NAME);
    }),
    seeded,
  );
});

test('default conversations are readable, lasting, and apart for each folder, agent and worktree', () => {
  expect(conversationFor('/src/Café app', {})).toBe('Cafe-app-e8c998bd');
  const names = [
    conversationFor('/a/app', {}),
    conversationFor('/b/app', {}),
    conversationFor('/a/app', { agent: 'reviewer' }),
    conversationFor('/a/app', { worktree: true }),
    conversationFor('/a/app', { new: true }),
    conversationFor('/a/app', { new: true }),
    conversationFor('/a/app', { new: true, id: '1' }),
  ];
  expect(new Set(names).size).toBe(names.length);
  expect(conversationFor('/a/app', { agent: 'default', id: '1' })).toBe(names[0]);
  expect(conversationFor('/a/app', { new: true, id: '1' })).toBe(names.at(-1));
});

test.each([
  [{ state: 'held', next: 'Log in.' }, 'Log in.'],
  [{ state: 'failed', detail: 'Codex\nrefused.' }, 'Codex refused.'],
  [{ state: 'queued', behindHold: 'c/0' }, 'Behind c/0, which is held.'],
  [{ deliveries: [{ key: 'reply/1/1', state: 'unknown' }] }, 'turnkeep resend c/1'],
  [{ deliveries: [{ key: 'reply/1/1', state: 'failed' }] }, 'turnkeep resend c/1'],
  [
    {
      deliveries: [
        { key: 'reply/1/1', state: 'confirmed' },
        { key: 'notice/1/1', state: 'unknown' },
      ],
    },
    null,
  ],
  [{ unfinished: 'The docs' }, 'Left unfinished: The docs'],
  [{ handoffs: [{ state: 'blocked' }] }, 'turnkeep show c/1'],
])('beneath a turn with %j, ls notes %j on a terminal, and nothing in a pipe', (facts, note) => {
  const view = {
    ...{ turn: 'c/1', title: 'Work', state: 'completed', reason: null, createdAt: '2026-01-01T00:00:00Z' },
    ...{ changedFiles: [], deliveries: [], handoffs: [], ...facts },
  };
  const notes = (isTerminal) =>
    onTerminal(() => print(...turnTable([view])), isTerminal)
      .split('\n')
      .slice(2, -1);
  expect(notes(true)).toEqual(note ? [expect.stringContaining(note)] : []);
  expect(notes(false)).toEqual([]);
});

test('a changed file is named from its workspace, and in full if it lies elsewhere', () => {
  const paths = ['/app/src/app/a.ts', '/tmp/app/a.ts', '/apple/a.ts'];
  expect(paths.map((path) => shortPath(path, '/app'))).toEqual(['src/app/a.ts', '/tmp/app/a.ts', '/apple/a.ts']);
});

test('a timeout is a duration, or a number of seconds', () => {
  expect(['90', '1.5s', '10m', '0', '24d'].map(timeoutMsOf)).toEqual([90_000, 1500, 600_000, 0, 2_073_600_000]);
  for (const text of ['soon', '-1s', '5 parsecs', '', '25d'])
    expect(() => timeoutMsOf(text)).toThrow('--timeout takes');
});

test.each([
  ['/bin/bash -lc ls', 'ls'],
  ["/bin/zsh -c 'echo $HOME\\n'", 'echo $HOME\\n'],
  [String.raw`/bin/bash -c "echo \"a\\b\" 'it'"'$x'`, String.raw`echo "a\b" 'it'$x`],
  ["/bin/bash -c 'echo one' two", "/bin/bash -c 'echo one' two"],
  ['/bin/bash -c "unclosed', '/bin/bash -c "unclosed'],
  ['python -c pass', 'python -c pass'],
])('the command %s is shown as %s', (command, shown) => {
  expect(bareCommand(command)).toBe(shown);
});
