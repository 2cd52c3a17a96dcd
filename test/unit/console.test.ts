import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { IncomingMessage, ServerResponse } from 'node:http';
import { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { HostEvents } from '../../activities/journal/host-events';
import { hostSettings } from '../../activities/journal/host-settings';
import { questionsIn } from '../../activities/journal/inbox/summary';
import { finish } from '../../activities/journal/queue/closing';
import { plainStatus } from '../../activities/journal/queue/status';
import { postReply } from '../../activities/journal/replies/outbox';
import { admit } from '../../activities/journal/requests/admission';
import { checkTextRequest } from '../../activities/journal/requests/request';
import { Journal } from '../../activities/journal/store/journal';
import { homeAt } from '../../contract/home';
import { Inbox } from '../../worker/api/console/inbox';
import { Sessions } from '../../worker/api/console/sessions';
import { Guard } from '../../worker/api/http/guard';
import { parseSettings } from '../../worker/config/settings-file';

let home;
beforeEach(() => {
  jest.useFakeTimers();
  home = homeAt(mkdtempSync(join(tmpdir(), 'turnkeep-console-')));
});
afterEach(() => {
  jest.useRealTimers();
  rmSync(home.dir, { recursive: true });
});

describe('sessions', () => {
  function open({ token = 'token', url = 'http://127.0.0.1:7400' } = {}) {
    const sessions = new Sessions(home.sessions, token);
    sessions.listenAt(url);
    return sessions;
  }
  const codeOf = (sessions) => sessions.newLink().url.split('#code=')[1];

  test('a code lasts two minutes, and a session thirty days', () => {
    const sessions = open();
    const [early, late] = [codeOf(sessions), codeOf(sessions)];
    jest.advanceTimersByTime(119_999);
    const { secret, id } = sessions.signIn(early);
    jest.advanceTimersByTime(1);
    expect(sessions.signIn(late)).toBeNull();
    jest.advanceTimersByTime(30 * 86_400_000 - 2);
    expect(open().find(secret).id).toBe(id);
    jest.advanceTimersByTime(1);
    expect([sessions.find(secret), sessions.list()]).toEqual([null, []]);
  });

  test('a stream ends when its session expires', async () => {
    const sessions = open();
    const { secret } = sessions.signIn(codeOf(sessions));
    const guard = new Guard('token', [], sessions);
    const incoming = Object.assign(new IncomingMessage(new Socket()), {
      headers: { authorization: `Bearer ${secret}` },
    });
    const stream = new ServerResponse(incoming);
    guard.admit(incoming, stream, null);
    jest.setSystemTime(Date.now() + 30 * 86_400_000 - 20_000);
    await jest.advanceTimersByTimeAsync(19_000);
    expect(stream.destroyed).toBe(false);
    await jest.advanceTimersByTimeAsync(16_000);
    expect(stream.destroyed).toBe(true);
    guard.close();
  });

  test('nothing in the file gives access', () => {
    const sessions = open();
    const { secret } = sessions.signIn(codeOf(sessions));
    const saved = readFileSync(home.sessions, 'utf8');
    expect(saved).not.toContain(secret.slice(-20));
    for (const word of saved.split('"')) expect(sessions.find(word)).toBeNull();
  });

  test('a new token, a damaged file and another address each end every session, the last for good', () => {
    const first = open();
    const { secret } = first.signIn(codeOf(first));
    expect(open({ token: 'another' }).find(secret)).toBeNull();
    expect(open().find(secret)).not.toBeNull();
    expect(open({ url: 'http://127.0.0.1:7401' }).find(secret)).toBeNull();
    expect(open().find(secret)).toBeNull();
    writeFileSync(home.sessions, '{"url":');
    expect(open().list()).toEqual([]);
  });
});

test.each([
  ['Why?', [{ title: 'Why?', options: [] }]],
  [
    'A?\n- x\n- y\n\nB?',
    [
      { title: 'A?', options: ['x', 'y'] },
      { title: 'B?', options: [] },
    ],
  ],
  ['I looked.\n\nWhich?\n\n- x\n- y', [{ title: 'I looked.\n\nWhich?', options: ['x', 'y'] }]],
  [`A?\n- ${'x'.repeat(301)}`, [{ title: `A?\n- ${'x'.repeat(301)}`, options: [] }]],
  ['', []],
])('the options are found in question %#', (text, questions) => expect(questionsIn(text)).toEqual(questions));

describe('the inbox', () => {
  let journal, settings, inbox;
  beforeEach(() => {
    const events = new HostEvents();
    settings = hostSettings(parseSettings(home, ''), home);
    journal = Journal.open(home, 'test', events);
    inbox = new Inbox({
      journal,
      settings: () => settings,
      events,
      uiUrlOf: () => null,
      stalls: { stall: null, onChange() {} },
    });
  });
  afterEach(() => journal.close());

  function ended(conversation, text = 'Go', { answer = 'Done', state = 'completed' } = {}) {
    journal.write(() => {
      const { turn } = admit(journal, settings, {
        conversation,
        id: '1',
        request: checkTextRequest({ text }),
        origin: { type: 'local' },
      });
      postReply(journal, turn, 'first-1', answer);
      finish(journal, settings, turn, { standing: plainStatus(state), pendingHandoffs: 'block', tellsAudience: false });
    });
  }
  const namesOf = (query) => inbox.page({ limit: 50, ...query }).turns.map(({ conversation }) => conversation);

  test('text is matched as text, word by word and in any case', () => {
    ended('a', 'Größe of ÄPFEL is 100%');
    ended('b', 'match [x]* and ^y? in a_b');
    const found = {
      'äpfel GRÖßE': ['a'],
      '%': ['a'],
      '[x]*': ['b'],
      '^Y?': ['b'],
      _: ['b'],
      '*': ['b'],
      'b/1': ['b'],
      'äpfel match': [],
      "' OR 1 --": [],
      ' ': ['b', 'a'],
    };
    for (const [text, names] of Object.entries(found)) expect([text, namesOf({ text })]).toEqual([text, names]);
  });

  test('pages miss and repeat nothing while turns come and are reviewed', () => {
    for (const name of 'abcde') ended(name);
    const { next, counts } = inbox.page({ section: 'to_review', limit: 2 });
    ended('f');
    ended('g', 'Go', { state: 'stopped' });
    expect(inbox.mark({ turns: ['e/1', 'd/1'] })).toEqual({ marked: 2 });
    expect([counts.to_review, namesOf({ section: 'to_review', before: Number(next) })]).toEqual([5, ['c', 'b', 'a']]);
    expect(inbox.mark({ through: 5 })).toEqual({ marked: 3 });
    expect(inbox.page({ section: 'to_review', limit: 1 })).toMatchObject({
      turns: [{ turn: 'f/1', repository: null }],
      next: null,
      counts: { to_review: 1, past: 6 },
    });
  });

  test('a summary stays small beside a huge request and answer', () => {
    ended('a', '😀'.repeat(500_000), { answer: '😀'.repeat(1_000_000) });
    const [summary] = inbox.page({ limit: 1 }).turns;
    expect(summary.excerpt).toMatch(/^(😀)+.?…$/u);
    expect(JSON.stringify(summary).length).toBeLessThan(2000);
  });

  test('changes are told together, and very many as a reset', () => {
    const told = [];
    inbox.subscribe(
      (event) => told.push([event.type, event.turns?.length, event.counts.to_review]),
      () => {},
    );
    ended('a');
    ended('b');
    jest.runAllTimers();
    journal.write(() => Array.from({ length: 101 }, (_, n) => ended(`c${n}`)));
    jest.runAllTimers();
    expect(told).toEqual([
      ['reset', undefined, 0],
      ['turns', 2, 2],
      ['reset', undefined, 103],
    ]);
  });
});
