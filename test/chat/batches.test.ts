import type { Pending } from '../../activities/sources/chat/inbound/pending';
import {
  BURST_MS,
  BURST_WAIT_MS,
  batchesOf,
  CAPTION_WAIT_MS,
  JOIN_MS,
} from '../../activities/sources/chat/inbound/batches';
import { commandOf } from '../../activities/sources/chat/inbound/commands';

const AT = 1_000_000;
const base: Pending = {
  id: '',
  chat: 'c',
  thread: null,
  direct: false,
  sender: 'a',
  sentAtMs: AT,
  receivedAtMs: AT,
  addressed: true,
  text: '',
  images: [],
  digest: '',
  album: null,
  quoted: null,
  author: '',
  files: [],
  forwards: [],
  unread: [],
};
const image = (more = {}) => ({ ...base, images: [{ key: 'k', location: 'l' }], ...more });
const text = (more = {}) => ({ ...base, text: 'words', ...more });

const forward = (more = {}) => ({ ...base, forwarded: true, forwards: [{ author: 'b', text: '/stop' }], ...more });

const summary = (messages: Pending[]) =>
  batchesOf(
    messages.map((message, index) => ({ ...message, id: String(index) })),
    { isCommand: (message) => commandOf(message, '/') !== null, commentWaitMs: 0 },
  ).map(({ messages, lead, addressed, readyAtMs }) => [
    messages.map(({ id }) => id).join(''),
    addressed ? lead.id : null,
    readyAtMs && readyAtMs - AT,
  ]);

test.each([
  [
    'words go at once, each by itself',
    [text(), text()],
    [
      ['0', '0', 0],
      ['1', '1', 0],
    ],
  ],
  ['an image waits for words', [image()], [['0', '0', CAPTION_WAIT_MS]]],
  ['an image with a caption does not wait', [image({ text: 'x' })], [['0', '0', 0]]],
  [
    'images and the words after them are one',
    [image(), image(), text({ sentAtMs: AT + JOIN_MS }), text()],
    [
      ['012', '2', 0],
      ['3', '3', 0],
    ],
  ],
  [
    'words that come too late are their own',
    [image(), text({ sentAtMs: AT + JOIN_MS + 1 })],
    [
      ['0', '0', 0],
      ['1', '1', 0],
    ],
  ],
  [
    "another sender's words are their own",
    [image(), text({ sender: 'b' })],
    [
      ['0', '0', CAPTION_WAIT_MS],
      ['1', '1', 0],
    ],
  ],
  [
    "another thread's words are their own",
    [image(), text({ thread: 't' })],
    [
      ['0', '0', 0],
      ['1', '1', 0],
    ],
  ],
  [
    'a reply in the thread of the image joins it',
    [image(), text({ thread: '0', quoted: { id: '0' } })],
    [['01', '1', 0]],
  ],
  [
    'a command is no caption',
    [image(), text({ text: '/ls' })],
    [
      ['0', '0', 0],
      ['1', '1', 0],
    ],
  ],
  [
    'an album waits for its last photo',
    [image({ album: 'x', text: 'x' }), image({ album: 'x', addressed: false, receivedAtMs: AT + 9 })],
    [['01', '0', BURST_WAIT_MS + 9]],
  ],
  ['an image without a mention is no request', [image({ addressed: false })], [['0', null, JOIN_MS]]],
  ['a mention after it makes it one', [image({ addressed: false }), text()], [['01', '1', 0]]],
  ['a piece waits for the rest', [text({ cutAt: '' })], [['0', '0', BURST_WAIT_MS]]],
  [
    'the rest joins it, whatever it says',
    [text({ cutAt: '' }), text({ text: '/stop', sentAtMs: AT + BURST_MS })],
    [['01', '0', 0]],
  ],
  [
    'but does not make a request of it',
    [text({ cutAt: '', addressed: false }), text({ text: '/stop' })],
    [['01', null, 0]],
  ],
  [
    'what is typed later does not',
    [text({ cutAt: '' }), text({ sentAtMs: AT + BURST_MS + 1 })],
    [
      ['0', '0', 0],
      ['1', '1', 0],
    ],
  ],
  ['forwards join the comment before them', [text(), forward(), forward()], [['012', '0', BURST_WAIT_MS]]],
  [
    'but not an older message',
    [text(), forward({ sentAtMs: AT + BURST_MS + 1 })],
    [
      ['0', '0', 0],
      ['1', '1', CAPTION_WAIT_MS],
    ],
  ],
  [
    'nor a command',
    [text({ text: '/ls' }), forward()],
    [
      ['0', '0', 0],
      ['1', '1', CAPTION_WAIT_MS],
    ],
  ],
  [
    'a press parts no image from its words',
    [image(), text({ text: '', press: '1' }), text()],
    [
      ['02', '2', 0],
      ['1', '1', 0],
    ],
  ],
])('%s', (_name, messages, expected) => {
  expect(summary(messages)).toEqual(expected);
});

test.each([
  ['/stop', { name: 'stop', rest: '' }],
  [' !Resume #3  go\non', { name: 'resume', rest: '#3  go\non' }],
  ['/start', { name: 'help', rest: '' }],
  ['/etc/hosts is wrong', null],
  ['/stopwatch', null],
  ['/constructor', null],
  ['please /stop', null],
  ['#stop', null],
])('reads %j as the command %j', (words, command) => {
  expect(commandOf(text({ text: words }), '!')).toEqual(command);
});
