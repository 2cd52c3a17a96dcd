import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { createParser } from 'eventsource-parser';
import { hostStatusSchema, journalRecordSchema, sentSchema } from '../../../contract/api';
import { Turnkeep } from '../../../index';
import { run, say } from '../../../testkit/moves';
import { latch, until } from '../../support/until';
import { User } from '../../support/user';

let user: User;
let turnkeep: Turnkeep;

beforeAll(async () => {
  user = await User.create('allowedHosts: [keep.example]');
  await user.json('up', '--detach');
  turnkeep = await Turnkeep.connect({ url: user.host.url, token: user.host.token });
});
afterAll(() => user.leave());

function eventsIn(stream) {
  const events = [];
  createParser({ onEvent: ({ id, data }) => events.push({ id, ...JSON.parse(data) }) }).feed(stream);
  return events;
}

async function all(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

const statusOf = async (...call) => (await user.http(...call)).status;

describe('guards', () => {
  test('every route in the OpenAPI document needs the token', async () => {
    const { paths } = JSON.parse((await user.http('GET', '/v1/openapi.json')).text);
    expect(Object.keys(paths)).toEqual(
      expect.arrayContaining(['/v1/turns', '/v1/down', '/v1/turns/{conversation}/{id}/events']),
    );
    for (const [path, methods] of Object.entries(paths)) {
      for (const method of Object.keys(methods)) {
        for (const authorization of [null, 'Bearer ', `Bearer ${user.host.token}x`, user.host.token]) {
          const status = await statusOf(method, path.replace(/\{\w+\}/g, 'x'), { headers: { authorization } });
          expect([method, path, status]).toEqual([method, path, 401]);
        }
      }
    }
    await expect(Turnkeep.connect({ url: user.host.url, token: 'wrong' })).rejects.toThrow('token');
  });

  test.each([
    [{ host: 'other.example' }, 403],
    [{ host: 'localhost.other.example' }, 403],
    [{ origin: 'https://other.example' }, 403],
    [{ origin: 'http://127.0.0.1:1' }, 403],
    [{ origin: 'null' }, 403],
    [{ host: 'localhost:9000' }, 200],
    [{ host: 'keep.example', origin: 'https://keep.example' }, 200],
  ])('the headers %j get status %d', async (headers, status) => {
    expect(await statusOf('GET', '/v1/status', { headers })).toBe(status);
  });

  test('a body that says it is too large is refused before it is sent', async () => {
    expect(await statusOf('POST', '/v1/turns', { headers: { 'content-length': 64 * 2 ** 20 + 1 } })).toBe(413);
  });

  test('a body of unknown length is refused once it is too large, though it never ends', async () => {
    const { url, token } = user.host;
    const outgoing = request(`${url}/v1/turns`, { method: 'POST', headers: { authorization: `Bearer ${token}` } });
    outgoing.on('error', () => undefined).write(Buffer.alloc(64 * 2 ** 20 + 1, ' '));
    const [response] = await once(outgoing, 'response');
    expect(response.statusCode).toBe(413);
    outgoing.destroy();
  });

  const part = (name, content) => `--b\r\nContent-Disposition: form-data; name="${name}"\r\n\r\n${content}\r\n`;
  const asked = part('request', '{"conversation":"form","text":"Hi"}');
  test.each([
    ['no request', `${part('image', 'x')}--b--`, 400, /no part named/],
    ['an unknown part', `${asked}${part('images', 'x')}--b--`, 400, /parts named/],
    ['eleven images', `${asked}${part('image', 'x').repeat(11)}--b--`, 400, /10 images/],
    ['a huge image', `${asked}${part('image', 'x'.repeat(20 * 2 ** 20 + 1))}--b--`, 413, /Image 1.*20 MiB/],
    ['no end', asked + part('image', 'x'), 400, /form|cut short/],
    ['nothing in it', '', 400, /form/],
    ['bytes that are not UTF-8', `${part('request', '{"conversation":"form","text":"\xe9"}')}--b--`, 400, /UTF-8/],
  ])('a form with %s is refused', async (_, form, status, cause) => {
    const headers = { 'content-type': 'multipart/form-data; boundary=b' };
    const answer = await user.http('POST', '/v1/turns', { headers, body: Buffer.from(form, 'latin1') });
    expect(answer).toEqual({ status, text: expect.stringMatching(cause) });
    expect(await turnkeep.list({ conversation: 'form' })).toEqual([]);
  });

  test.each(['state=done', 'limit=0', 'limit=x', 'since=yesterday', 'stat=held'])(
    'the query %s is refused',
    async (query) => {
      expect(await statusOf('GET', `/v1/turns?${query}`)).toBe(400);
    },
  );
});

test('answers have the shapes that the OpenAPI document gives', async () => {
  const read = async (...call) => JSON.parse((await user.http(...call)).text);
  const sent = await read('POST', '/v1/turns', { body: '{"conversation":"shape","id":"1","text":"Hi"}' });
  expect(sentSchema.parse(sent)).toEqual(sent);
  const view = await turnkeep.turn('shape/1').result();
  expect(sentSchema.shape.view.parse(view)).toEqual(view);
  expect(await read('GET', '/v1/turns?conversation=shape&state=completed&state=failed')).toEqual([view]);
  const [journal, status] = [await read('GET', '/v1/turns/shape/1/journal'), await read('GET', '/v1/status')];
  expect(journalRecordSchema.array().min(3).parse(journal)).toEqual(journal);
  expect(hostStatusSchema.parse(status)).toEqual(status);
});

describe('event streams', () => {
  test('one that resumes from any id gives just what follows it, and ends with the turn', async () => {
    const turn = await turnkeep.conversation('resumed').send('Hi');
    await turn.result();
    const read = async (headers) =>
      eventsIn((await user.http('GET', `/v1/turns/${turn.name}/events`, { headers })).text);
    const events = await read({});
    expect(events.slice(-3)).toMatchObject([{ answer: 'OK' }, { state: 'completed' }, { view: { answer: 'OK' } }]);
    for (const [index, { id }] of events.slice(0, -1).entries()) {
      expect(await read({ 'last-event-id': id })).toEqual(events.slice(index + 1));
    }
  });

  test('one that opens in the middle of a message gets it from its start', async () => {
    const rest = latch();
    user.model.script = () =>
      say('One two', {
        deltas: (async function* () {
          yield 'One';
          await rest.opened;
          yield ' two';
        })(),
      });
    const turn = await turnkeep.conversation('late').send('Hi');
    for await (const { type } of turn.events()) if (type === 'delta') break;
    const pieces = [];
    for await (const event of turn.events()) {
      if (event.type !== 'delta') continue;
      pieces.push(event.text);
      rest.open();
    }
    expect(pieces.join('')).toBe('One two');
  });

  test('over a connection that keeps breaking, a request is one turn and no event is missed or doubled', async () => {
    user.model.script = ({ step }) => (step === 0 ? run('echo hi') : say('Done'));
    const cut = { sends: 0, streams: 0 };
    // Loses the first answer to a send, and ends every stream after its first journalled event.
    const proxy = createServer((incoming, outgoing) => {
      const { method, headers } = incoming;
      const onward = request(user.host.url + incoming.url, { method, headers }, (response) => {
        if (method === 'POST' && cut.sends++ === 0) return outgoing.destroy();
        outgoing.writeHead(response.statusCode, response.headers);
        if (!incoming.url.includes('/events')) return response.pipe(outgoing);
        let seen = '';
        response.setEncoding('utf8').on('data', (chunk) => {
          const first = /^[^]*?\n(id: |event: view)[^]*?\n\n/.exec((seen += chunk));
          if (!first || response.destroyed) return;
          cut.streams++;
          response.destroy();
          outgoing.write(`${first[0]}data: {"cut`, () => outgoing.destroy());
        });
      });
      incoming.pipe(onward);
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    try {
      const remote = await Turnkeep.connect({
        url: `http://127.0.0.1:${proxy.address().port}`,
        token: user.host.token,
      });
      const turn = await remote.conversation('broken').send('Hi');
      const journalled = (events) => events.filter((event) => 'seq' in event);
      const events = journalled(await all(turn.events()));
      expect(events).toEqual(journalled(await all(turnkeep.turn(turn.name).events())));
      expect(events.at(-1)).toMatchObject({ state: 'completed' });
      expect(cut).toEqual({ sends: 2, streams: events.length + 1 });
      expect(await turnkeep.list({ conversation: 'broken' })).toHaveLength(1);
    } finally {
      proxy.closeAllConnections();
      proxy.close();
    }
  });

  test('nothing piles up for a reader that has stalled, and it still gets every state and the reply', async () => {
    const flood = Array(400).fill('x'.repeat(100_000));
    const start = latch();
    user.model.script = () =>
      start.opened.then(() => [say('Thinking', { phase: 'commentary', deltas: flood }), say('Done')]);
    const turn = await turnkeep.conversation('slow').send('Hi');
    const { url, token } = user.host;
    const socket = connect(Number(new URL(url).port), '127.0.0.1');
    socket.write(
      `GET /v1/turns/${turn.name}/events HTTP/1.0\r\nHost: localhost\r\nAuthorization: Bearer ${token}\r\n\r\n`,
    );
    await until(() => (socket.read(0), socket.readableLength > 0));
    start.open();
    await turn.result();

    const stream = await text(socket);
    const events = eventsIn(stream.slice(stream.indexOf('\r\n\r\n')));
    // What it does get is what the system's socket buffers held.
    expect(events.filter(({ type }) => type === 'delta').length).toBeGreaterThan(0);
    expect(stream.length).toBeLessThan(flood.join('').length / 2);
    expect(events.filter(({ id }) => id)).toMatchObject(await all(turn.events()));
    expect(events.at(-1)).toMatchObject({ view: { state: 'completed', answer: 'Done' } });
  });
});
