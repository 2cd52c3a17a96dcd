/** The host's side of the console, on the night that `turnkeep demo --ui` shows. */
import { once } from 'node:events';
import { existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { createParser } from 'eventsource-parser';
import sharp from 'sharp';
import * as schemas from '../../../contract/console';
import { homeAt } from '../../../contract/home';
import { run, say, type TestHost } from '../../../testkit';
import { JOBS } from '../../../testkit/demo-night/jobs';
import { DemoNight } from '../../../testkit/demo-night/night';
import { turnkeep } from '../../support/command';
import { repositoryAt } from '../../support/repository';
import { latch, until } from '../../support/until';

let host: TestHost, url: string, token: string, session: string, nightScript;

beforeAll(async () => {
  const night = await DemoNight.prepare();
  host = night.host;
  nightScript = host.model.script;
  // The two largest jobs add nothing here but time. `demo-ui.test.ts` plays the whole night.
  await night.play(
    undefined,
    undefined,
    JOBS.filter(({ conversation }) => !['csv-export', 'vat-rounding'].includes(conversation)),
  );
  url = (await host.turnkeep.status()).host.url;
  token = readFileSync(homeAt(host.home).token, 'utf8');
  session = await signIn();
}, 240_000);
afterEach(() => (host.model.script = nightScript));
afterAll(() => host.close());

async function open(method, path, { as = session, body = undefined, headers = {} } = {}) {
  const outgoing = request(url, {
    method,
    path,
    agent: false,
    headers: { ...(as && { authorization: `Bearer ${as}` }), ...headers },
  });
  outgoing.end(body && JSON.stringify(body));
  return (await once(outgoing, 'response'))[0];
}

async function call(method, path, options?) {
  const response = await open(method, path, options);
  const bytes = await buffer(response);
  const json = response.headers['content-type'] === 'application/json' ? JSON.parse(bytes.toString()) : null;
  return { status: response.statusCode, headers: response.headers, bytes, json };
}

const get = async (path) => (await call('GET', path)).json;
const post = (path, body = {}) => call('POST', path, { body });
const statusOf = async (...args: [string, string, object?]) => (await call(...args)).status;
const namesIn = async (query) => (await get(`/v1/inbox?${query}`)).turns.map(({ conversation }) => conversation);
const summaryOf = async (conversation) => (await get(`/v1/inbox?conversation=${conversation}`)).turns[0];
const trade = (link) => call('POST', '/v1/console/sessions', { as: null, body: { code: link.split('#code=')[1] } });

async function signIn() {
  return (await trade((await host.turnkeep.consoleLink()).url)).json.secret;
}

async function follow(path, as = session) {
  const response = await open('GET', path, { as });
  const events = [];
  const parser = createParser({ onEvent: ({ data }) => events.push(JSON.parse(data)) });
  response
    .setEncoding('utf8')
    .on('data', (chunk) => parser.feed(chunk))
    .on('error', () => undefined);
  await until(() => events.length > 0);
  const latest = (turn) => events.flatMap(({ turns = [] }) => turns).findLast((each) => each.turn === turn);
  return { events, response, latest };
}

describe('the inbox', () => {
  test('has what needs you, with all that its action takes', async () => {
    const page = await get('/v1/inbox?section=needs_you');
    expect(schemas.inboxPageSchema.parse(page)).toEqual(page);
    expect(page.counts).toEqual({ needs_you: 4, to_review: 1, active: 3, past: 1 });
    expect(page.turns).toMatchObject([
      {
        needs: 'question',
        questions: [
          { title: expect.stringMatching(/go\?$/), options: [expect.any(String), 'Redis', 'Signed cookies'] },
        ],
      },
      { needs: 'approval', approval: { subject: expect.stringContaining('migrate.sh'), isCut: false } },
      { needs: 'hold', reason: 'unsettled_effect' },
      { needs: 'check', check: { state: 'failed', output: expect.stringContaining('FAIL  a holiday') } },
    ]);
  });

  test('has what is done and what goes on', async () => {
    expect(await summaryOf('broken-links')).toMatchObject({
      section: 'to_review',
      repository: host.workspace('website'),
      check: { state: 'passed' },
      changes: { files: 1 },
      excerpt: expect.stringMatching(/^Both links/),
      link: expect.stringContaining('/workflows/'),
    });
    expect(await summaryOf('footer-typo')).toMatchObject({ section: 'past', review: 'merged' });
    expect(await until(async () => (await summaryOf('german-docs')).expectedResetAt)).toMatch(/Z$/);
    const running = async () => (await get('/v1/inbox?state=running')).turns[0].doing;
    await until(async () => (await running())?.text.includes('bench.sh'));
  });

  test('is filtered by repository, state and text', async () => {
    const website = `repository=${encodeURIComponent(host.workspace('website'))}`;
    expect(await namesIn(website)).toEqual(['german-docs', 'broken-links', 'footer-typo']);
    expect(await namesIn(`${website}&state=completed,failed&text=FIX+home`)).toEqual(['broken-links']);
    expect((await get(`/v1/inbox?${website}&section=past`)).counts).toEqual({
      needs_you: 0,
      to_review: 1,
      active: 1,
      past: 1,
    });
    for (const query of ['section=all', 'limit=201', 'before=x', `text=${'x'.repeat(201)}`])
      expect(await statusOf('GET', `/v1/inbox?${query}`)).toBe(400);
  });

  test('a mark moves a turn for every reader, and can be taken off; an open turn takes none', async () => {
    const { latest, response } = await follow('/v1/events');
    expect((await post('/v1/reviewed', { turns: ['broken-links/1', 'reindex/1'] })).status).toBe(409);
    expect((await post('/v1/reviewed', {})).status).toBe(400);
    expect((await post('/v1/reviewed', { conversation: 'broken-links' })).json).toEqual({ marked: 1 });
    await until(() => latest('broken-links/1')?.section === 'past');
    await post('/v1/reviewed', { turns: ['broken-links/1'], reviewed: false });
    await until(() => latest('broken-links/1').section === 'to_review');
    await post('/v1/conversations/broken-links/discard');
    await until(() => latest('broken-links/1').review === 'discarded');
    response.destroy();
  });
});

test('the timeline has runs, checks, waits and holds', async () => {
  const spansOf = async (turn) =>
    schemas.timelineSchema
      .parse(await get(`/v1/turns/${turn}/timeline`))
      .spans.filter(({ kind }) => kind !== 'queued')
      .map(({ kind, label, outcome, endedAt }) => `${kind} ${label} ${endedAt ? outcome : 'lasts'}`);
  const check = 'check node test.js failed';
  expect(await spansOf('delivery-dates/1')).toEqual([
    'run first completed',
    check,
    'run fix completed',
    check,
    'held check_failing lasts',
  ]);
  expect(await spansOf('german-docs/1')).toEqual(['run first usage_limit', 'waiting quota lasts']);
});

test('the form and the status page have what they show', async () => {
  const { repositories, agents } = schemas.choicesSchema.parse(await get('/v1/choices'));
  expect(repositories).toEqual(
    expect.arrayContaining([{ path: host.workspace('shop'), exists: true, isGit: true, until: null }]),
  );
  expect([repositories.length, agents.map(({ name }) => name)]).toEqual([2, ['default', 'reviewer', 'ops', 'writer']]);
  expect(schemas.quotaSchema.parse(await get('/v1/quota')).windows).toMatchObject([
    { usedPercent: 62 },
    { usedPercent: 31 },
  ]);
  expect(await get('/v1/schedules')).toMatchObject([{ name: 'triage' }]);
  expect(await get('/v1/conversations/reindex')).toMatchObject({ branch: 'turnkeep/reindex', baseBranch: 'main' });
});

test('a job with an image is one turn however often it is sent, streams, and its question is answered by the next', async () => {
  const rest = latch();
  const deltas = (async function* () {
    yield 'Which';
    await rest.opened;
    yield ' one?';
  })();
  host.model.script = (asked) =>
    asked.lastText === 'Look'
      ? say('Which one?\n<turnkeep>{"question":"Which one?"}</turnkeep>', { deltas })
      : nightScript(asked);
  const all = await follow('/v1/events');
  const early = await follow('/v1/events?conversation=new');
  const image = await sharp({ create: { width: 4, height: 4, channels: 3, background: 'red' } })
    .png()
    .toBuffer();
  const body = new FormData();
  body.append('request', new Blob([JSON.stringify({ conversation: 'new', id: '1', text: 'Look' })]));
  body.append('image', new Blob([image]));
  const send = async () =>
    (await fetch(`${url}/v1/turns`, { method: 'POST', headers: { authorization: `Bearer ${session}` }, body })).json();
  expect((await Promise.all([send(), send()])).map(({ created }) => created).sort()).toEqual([false, true]);
  expect(await call('GET', '/v1/turns/new/1/images/1')).toMatchObject({
    bytes: image,
    headers: { 'content-type': 'image/png' },
  });
  expect(await statusOf('GET', '/v1/turns/new/1/images/2')).toBe(404);

  const wordsOf = ({ events }) => events.flatMap((event) => (event.type === 'delta' ? event.text : [])).join('');
  await until(() => wordsOf(early) === 'Which');
  const late = await follow('/v1/events?conversation=new');
  rest.open();
  await until(() => wordsOf(early) === 'Which one?' && wordsOf(late) === 'Which one?');
  await until(() => all.latest('new/1')?.needs === 'question');
  await post('/v1/turns', { conversation: 'new', id: '2', text: 'That one' });
  await until(() => all.latest('new/1').section === 'to_review');
  expect([all.events[0].type, wordsOf(all)]).toEqual(['reset', '']);
  for (const { response } of [all, early, late]) response.destroy();
});

describe('access', () => {
  test('`turnkeep ui` gives a link that works once, and is no token', async () => {
    const printed = JSON.parse((await turnkeep(host, ['ui', '--json'])).stdout);
    expect(printed).toEqual({ url: expect.stringMatching(new RegExp(`^${url}/ui/#code=[\\w-]{43}$`)) });
    expect(await statusOf('GET', '/v1/status', { as: printed.url.split('=')[1] })).toBe(401);
    expect((await Promise.all([trade(printed.url), trade(printed.url)])).map(({ status }) => status).sort()).toEqual([
      200, 401,
    ]);
    expect((await trade(`#code=${token}`)).status).toBe(401);
    expect(await statusOf('POST', '/v1/console/sessions', { as: null, headers: { 'content-length': 1025 } })).toBe(401);
  });

  test('it hands the link to the browser, or else prints it', async () => {
    const browser = join(host.dir, 'browser');
    writeFileSync(browser, '#!/bin/sh\nprintf %s "$1" > "$0.new" && mv "$0.new" "$0.url"', { mode: 0o755 });
    const printed = await turnkeep(host, ['ui', '--no-open'], { BROWSER: browser });
    expect([(await trade(printed.stdout.trim())).status, existsSync(`${browser}.url`)]).toEqual([200, false]);
    expect((await turnkeep(host, ['ui'], { BROWSER: browser })).stdout).not.toContain('code=');
    await until(() => existsSync(`${browser}.url`));
    expect((await trade(readFileSync(`${browser}.url`, 'utf8'))).status).toBe(200);
    expect((await turnkeep(host, ['ui'], { BROWSER: `${browser}.missing` })).stdout).toContain('#code=');
  });

  test('a session is refused every route that the OpenAPI document does not open to it', async () => {
    const closed = [];
    for (const [path, methods] of Object.entries((await get('/v1/openapi.json')).paths)) {
      for (const [method, { security, operationId }] of Object.entries(methods)) {
        if (security) continue;
        closed.push(operationId);
        expect([operationId, await statusOf(method, path.replace(/\{\w+\}/g, 'x'))]).toEqual([operationId, 403]);
      }
    }
    expect(closed).toEqual(
      expect.arrayContaining(['makeConsoleLink', 'shutDown', 'addSchedule', 'freeThread', 'readJournal']),
    );
  });

  test('a session can neither widen the sandbox nor work inside the home', async () => {
    const link = join(host.dir, 'link');
    symlinkSync(homeAt(host.home).logs, link);
    for (const fields of [
      { addDirs: [host.dir] },
      { env: { A: 'b' } },
      { network: 'local' },
      { workspace: host.home },
      { cwd: link },
    ])
      expect([fields, (await post('/v1/turns', { conversation: 'wide', text: 'Go', ...fields })).status]).toEqual([
        fields,
        403,
      ]);
    expect(await namesIn('conversation=wide')).toEqual([]);
  });

  test('no command, check or diff of a session reads the token', async () => {
    const read = `cat ${homeAt(host.home).token}`;
    host.model.script = (asked) =>
      asked.texts[0] !== 'Read' ? nightScript(asked) : asked.step === 0 ? run(`${read}; echo tried`) : say('Done');
    const workspace = repositoryAt(host.workspace('reader'));
    await post('/v1/turns', {
      conversation: 'reader',
      id: '1',
      text: 'Read',
      workspace,
      until: `${read} > copy 2>&1; true`,
    });
    await host.turnkeep.turn('reader/1').result();
    const shown =
      JSON.stringify(await get('/v1/turns/reader/1/log')) + (await call('GET', '/v1/turns/reader/1/diff')).bytes;
    expect(shown).toMatch(/tried[^]*\+cat: /);
    expect(shown).not.toContain(token);
  });

  test.each([{ host: 'other.example' }, { origin: 'http://127.0.0.1:1' }, { origin: 'null' }])(
    'the headers %j are refused for files and for signing in',
    async (headers) => {
      for (const path of ['/', '/ui/', '/ui/licences.txt'])
        expect(await statusOf('GET', path, { as: null, headers })).toBe(403);
      const body = { code: (await host.turnkeep.consoleLink()).url.split('=')[1] };
      expect(await statusOf('POST', '/v1/console/sessions', { as: null, headers, body })).toBe(403);
    },
  );

  test('the files need no session, come compressed under a strict policy, and lead nowhere else', async () => {
    const file = (path, headers = {}) => call('GET', path, { as: null, headers });
    const page = await file('/ui/');
    expect(page.headers).toMatchObject({
      'cache-control': 'no-cache',
      'x-frame-options': 'DENY',
      'referrer-policy': 'no-referrer',
    });
    expect(page.headers['content-security-policy']).toMatch(
      /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
    );
    expect(page.headers['content-security-policy']).not.toMatch(/unsafe|http|\*/);
    const script = `/ui/${/assets\/[\w-]+\.js/.exec(page.bytes.toString())[0]}`;
    const [plain, packed] = [await file(script), await file(script, { 'accept-encoding': 'gzip, br' })];
    expect(packed.headers).toMatchObject({
      'content-encoding': 'gzip',
      'cache-control': expect.stringContaining('immutable'),
      'content-type': expect.stringContaining('javascript'),
    });
    expect(gunzipSync(packed.bytes).equals(plain.bytes)).toBe(true);
    expect(await file('/ui')).toMatchObject({ status: 302, headers: { location: 'ui/' } });
    for (const path of ['/ui/../index.js', '/ui/..%2findex.js', '/ui/%2e%2e/index.js', '/ui/%00', '/ui/missing.js'])
      expect(`${path} ${(await file(path)).status}`).toMatch(/ 40[014]$/);
  });

  test('signing out ends that session and its streams alone', async () => {
    const other = await signIn();
    const streams = [await follow('/v1/events', other), await follow('/v1/turns/reindex/1/events', other)];
    expect(await statusOf('DELETE', '/v1/console/session', { as: other })).toBe(200);
    await until(() => streams.every(({ response }) => response.destroyed));
    expect((await call('GET', '/v1/inbox', { as: other })).json.error).toEqual({
      code: 'unauthorized',
      message: expect.stringContaining('turnkeep ui'),
    });
    expect(await statusOf('GET', '/v1/console/session')).toBe(200);
  });

  test('a session outlasts a kill of the host, at the same address, until `ui --sign-out`', async () => {
    await host.kill('host');
    await host.up();
    expect((await host.turnkeep.status()).host.url).toBe(url);
    expect(await namesIn('section=needs_you')).toHaveLength(4);
    const unused = await host.turnkeep.consoleLink();
    expect((await turnkeep(host, ['ui', '--sign-out'])).stdout).toMatch(/^Ended \d sessions/);
    expect([await statusOf('GET', '/v1/inbox'), (await trade(unused.url)).status]).toEqual([401, 401]);
  });
});
