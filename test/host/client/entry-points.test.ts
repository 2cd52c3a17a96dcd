import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import Database from 'better-sqlite3';
import fc from 'fast-check';
import sharp from 'sharp';
import { homeAt } from '../../../contract/home';
import { JsonNumber, type Turnkeep, parseJson, stringifyJson } from '../../../index';
import { say } from '../../../testkit/moves';
import { latch, until } from '../../support/until';
import { IDLE, User } from '../../support/user';

const SCHEMA = { type: 'object', properties: { n: { type: 'number' } }, required: ['n'], additionalProperties: false };
const AWKWARD =
  '\uFEFF \t\r\n  two  spaces\u00a0\r\nlone\rCR é e\u0301 漢字 שלום 👩‍👩‍👧 \uFFFD "\\n" $HOME `x` \x1b[0m\u2028 \n\n';

let user: User;
let turnkeep: Turnkeep;
let temporal: Client;
let taskQueue: string;
let count = 0;
const fresh = () => `c${++count}`;
const answerAtOnce = ({ body }) => say(body.text?.format ? '{ "n": 1.0 }' : 'OK');
const lastRequest = () => user.model.requests.at(-1);
const png = (red) =>
  sharp({ create: { width: 8, height: 8, channels: 3, background: { r: red, g: 0, b: 0 } } })
    .png()
    .toBuffer();
const admitted = async (turn) => (await turnkeep.turn(turn).journal()).find(({ type }) => type === 'admitted').data;

beforeAll(async () => {
  user = await User.create();
  user.model.script = answerAtOnce;
  const status = await user.json('up', '--detach');
  const { address, namespace } = status.temporal;
  temporal = new Client({ connection: await Connection.connect({ address }), namespace });
  taskQueue = `turnkeep/${status.host.name}`;
  turnkeep = user.sdk();
});
afterAll(async () => {
  await temporal.connection.close();
  await user.leave();
});

async function post(body, headers?) {
  const { text } = await user.http('POST', '/v1/turns', { body, headers });
  return turnkeep.turn(JSON.parse(text).view.turn).result();
}

const flags = (conversation, id, { schema, readOnly }) => [
  ...['-c', conversation, '--id', id],
  ...(schema ? ['--schema', user.file('schema.json', JSON.stringify(schema))] : []),
  ...(readOnly ? ['--read-only'] : []),
];

/** Each sends the turn `<conversation>/<id>`. */
const ENTRIES = {
  argument: (conversation, id, text, options) => user.run('send', ...flags(conversation, id, options), '--', text),
  stdin: (conversation, id, text, options) => user.pipe(text, 'send', ...flags(conversation, id, options), '-'),
  sdk: (conversation, id, text, options) =>
    turnkeep.conversation(conversation).send(text, { id, ...options, workspace: user.cwd }),
  http: (conversation, id, text, options) =>
    user.http('POST', '/v1/turns', { body: JSON.stringify({ conversation, id, text, ...options }) }),
  start: (conversation, id, text) =>
    temporal.workflow.start('turn', { taskQueue, workflowId: `${taskQueue}/${conversation}/${id}`, args: [{ text }] }),
  /** It needs an open turn to go to, which is `first`. */
  signal: (conversation, id, text) =>
    temporal.workflow.getHandle(`${taskQueue}/${conversation}/first`).signal('input', { text, id }),
};
const KINDS = { plain: {}, schema: { schema: SCHEMA }, 'read-only': { readOnly: true } };

const isAdmitted = async (turn) => (await user.http('GET', `/v1/turns/${turn}`)).status === 200;

/** Opens a conversation whose turn `first` runs until `release`, so that what follows has to queue. */
async function busyConversation() {
  const [conversation, model] = [fresh(), latch()];
  user.model.script = (request) => model.opened.then(() => answerAtOnce(request));
  await ENTRIES.sdk(conversation, 'first', conversation, {});
  await user.model.waitForRequest(({ lastText }) => lastText === conversation);
  return { conversation, release: model.open };
}

async function enter(entry, conversation, id, text, options = {}) {
  await ENTRIES[entry](conversation, id, text, options);
  await until(() => isAdmitted(`${conversation}/${id}`));
  return turnkeep.turn(`${conversation}/${id}`);
}

const isReadOnly = ({ developerTexts }) =>
  developerTexts
    .join()
    .match(/(?<=`sandbox_mode` is `)[\w-]+/g)
    .at(-1) === 'read-only';

test('text from every entry point reaches the model exactly, in each kind of turn, after a restart in the queue', async () => {
  const { conversation, release } = await busyConversation();
  const sent = [];
  for (const entry of Object.keys(ENTRIES)) {
    // Temporal's input has no options.
    for (const kind of entry === 'start' || entry === 'signal' ? ['plain'] : Object.keys(KINDS)) {
      const text = `${AWKWARD}${entry} ${kind}${AWKWARD}`;
      sent.push({ text, kind, turn: await enter(entry, conversation, `${entry}-${kind}`, text, KINDS[kind]) });
    }
  }
  expect(await turnkeep.list({ conversation, states: ['queued'] })).toHaveLength(sent.length);
  await user.kill('host');
  const before = user.model.requests.length;
  release();
  await user.json('up', '--detach');
  for (const { turn } of sent) expect(await turn.result()).toMatchObject({ state: 'completed' });

  const requests = user.model.requests.slice(before);
  expect(requests.map((request) => [request.lastText, request.body.text?.format?.schema, isReadOnly(request)])).toEqual(
    sent.map(({ text, kind }) => [text, KINDS[kind].schema, kind === 'read-only']),
  );
  expect(lastRequest().texts).toEqual([conversation, ...sent.map(({ text }) => text)]);
});

test.each(Object.entries(KINDS))('a signal steers a %s turn with its exact text', async (kind, options) => {
  const conversation = fresh();
  user.model.script = (request) => (request.lastText === conversation ? IDLE : answerAtOnce(request));
  const turn = await ENTRIES.sdk(conversation, 'first', conversation, options);
  await user.model.waitForRequest(({ lastText }) => lastText === conversation);
  await temporal.workflow.getHandle(`${taskQueue}/${turn.name}`).signal('input', { text: AWKWARD, steer: true });
  expect(await turn.result()).toMatchObject({ state: 'completed' });
  expect(lastRequest().texts).toEqual([conversation, AWKWARD]);
  expect([lastRequest().body.text?.format?.schema, isReadOnly(lastRequest())]).toEqual([
    options.schema,
    kind === 'read-only',
  ]);
});

test.each(Object.keys(ENTRIES))('any text by %s reaches the model exactly', async (entry) => {
  const unit = fc.oneof(
    fc.constantFrom(...' \t\r\n\u00a0\uFEFF"\\-\0'),
    fc.string({ unit: 'binary', minLength: 1, maxLength: 1 }),
  );
  const texts = fc
    .string({ unit, minLength: 200, maxLength: 2000, size: 'max' })
    // No argument can hold a NUL.
    .map((text) => (entry === 'argument' ? text.replaceAll('\0', '') : text));
  const property = fc.asyncProperty(fc.array(texts, { minLength: 5, maxLength: 5 }), async (batch) => {
    const { conversation, release } = await busyConversation();
    let last;
    for (const [index, text] of batch.entries()) last = await enter(entry, conversation, String(index), text);
    release();
    await last.result();
    expect(lastRequest().texts).toEqual([conversation, ...batch]);
  });
  await fc.assert(property, { seed: 20260101 + entry.length, numRuns: 1, endOnFailure: true });
});

test('the longest text arrives whole from stdin, in characters of four bytes', async () => {
  const text = '😀'.repeat(1_048_576);
  expect(await user.pipe(text, 'ask', '--new')).toMatchObject({ code: 0 });
  expect(user.model.requests.some(({ lastText }) => lastText === text)).toBe(true);
});

test('images arrive in order, from the command line, the SDK and a form', async () => {
  const images = await Promise.all([200, 10, 90].map(png));
  const paths = images.map((bytes, index) => user.file(`image ${index}.PNG`, bytes));
  const form = new FormData();
  form.set('request', JSON.stringify({ conversation: fresh(), text: '' }));
  for (const image of images) form.append('image', new Blob([image]));
  const encoded = new Response(form);
  const sends = [
    () => user.json('ask', 'Look', '--new', ...paths.flatMap((path) => ['--image', path])),
    async () =>
      (
        await turnkeep.conversation(fresh()).send('', { images: [paths[0], ...images.slice(1)], workspace: user.cwd })
      ).result(),
    async () => post(Buffer.from(await encoded.arrayBuffer()), { 'content-type': encoded.headers.get('content-type') }),
  ];
  for (const send of sends) {
    expect(await send()).toMatchObject({ state: 'completed' });
    const reds = await Promise.all(lastRequest().images.map(async (image) => (await sharp(image).raw().toBuffer())[0]));
    expect(reds).toEqual([200, 10, 90]);
  }
});

describe('numbers', () => {
  const send = (id, metadata) =>
    user.run('ask', 'Count', '-c', 'numbers', '--id', id, '--metadata', user.file('metadata.json', metadata));

  test.each([
    ['1.0', '1'],
    ['-0.0', '0'],
    ['9007199254740993', '9007199254740992'],
  ])('%s is kept, and is another request than %s', async (first, second) => {
    const id = fresh();
    const journal = async () => (await user.run('journal', `numbers/${id}`, '--json')).stdout;
    expect(await send(id, `{"a":${first},"b":"x"}`)).toMatchObject({ code: 0, stdout: 'OK\n' });
    const [record, requests] = [await journal(), user.model.requests.length];
    expect(record).toContain(`{"a":${first},"b":"x"}`);

    expect(await send(id, `\uFEFF{\r\n  "b": "x",\r\n  "a": ${first}\r\n}\r\n`)).toMatchObject({
      code: 0,
      stdout: 'OK\n',
    });
    expect(await send(id, `{"a":${second},"b":"x"}`)).toMatchObject({ code: 2, stdout: '' });
    const overHttp = (number) =>
      `{"conversation":"numbers","id":"${id}","text":"Count","metadata":{"a":${number},"b":"x"}}`;
    expect(await user.http('POST', '/v1/turns', { body: overHttp(first) })).toMatchObject({ status: 200 });
    expect(await user.http('POST', '/v1/turns', { body: overHttp(second) })).toMatchObject({ status: 409 });
    const bySdk = (number) =>
      turnkeep.conversation('numbers').send('Count', { id, metadata: { a: parseJson(number), b: 'x' } });
    expect((await bySdk(first)).receipt.created).toBe(false);
    await expect(bySdk(second)).rejects.toMatchObject({ name: 'Refusal', code: 'conflict' });

    expect(await journal()).toBe(record);
    expect(user.model.requests).toHaveLength(requests);
  });

  test('a structured answer is raw JSON with its spelling, everywhere', async () => {
    const schema = user.file('schema.json', `\uFEFF${JSON.stringify(SCHEMA)}`);
    expect(await user.run('ask', 'Count', '-c', 'shaped', '--id', '1', '--schema', schema)).toMatchObject({
      stdout: '{"n":1.0}\n',
    });
    expect((await user.run('show', 'shaped/1', '--json')).stdout).toContain('"answer":{"n":1.0}');
    expect((await user.http('GET', '/v1/turns/shaped/1')).text).toContain('"answer":{"n":1.0}');
    expect((await turnkeep.turn('shaped/1').result()).answer).toEqual({ n: new JsonNumber('1.0') });
  });

  test('a quoted body of 1,550,000 characters is read back exactly, and never reaches the model', async () => {
    const body = '"quoted" \\ 漢\n'.repeat(120_000).slice(0, 1_550_000);
    expect(await send('quoted', JSON.stringify({ body }))).toMatchObject({ code: 0 });
    const lines = (await user.run('journal', 'numbers/quoted')).stdout.trimEnd().split('\n');
    expect(JSON.parse(lines[0]).data.metadata.body === body).toBe(true);
    expect(body).toHaveLength(1_550_000);
    expect(lastRequest().rawBody).not.toContain('quoted\\"');
  });

  test('6,000 whole-number floats are stored within 1.1 times their size, and come back as they were written', async () => {
    const floats = `[${Array.from({ length: 6000 }, (_, index) => `${index}.0`).join(',')}]`;
    expect(await send('floats', floats)).toMatchObject({ code: 0 });
    expect(stringifyJson((await admitted('numbers/floats')).metadata)).toBe(floats);
    const journal = new Database(homeAt(user.home).journal, { readonly: true });
    const sql = "SELECT sum(octet_length(data)) FROM records WHERE turn = 'numbers/floats'";
    const storedBytes = journal.prepare(sql).pluck().get();
    journal.close();
    expect(storedBytes).toBeGreaterThan(floats.length);
    expect(storedBytes).toBeLessThan(1.1 * floats.length);
  });

  test('metadata may be 128 levels deep', async () => {
    const deepest = '['.repeat(128) + ']'.repeat(128);
    expect(await send('deep', deepest)).toMatchObject({ code: 0 });
    expect(stringifyJson((await admitted('numbers/deep')).metadata)).toBe(deepest);
  });
});

describe('bad input', () => {
  const stored = async () => [
    (await turnkeep.list({ limit: 1000 })).length,
    readdirSync(user.home, { recursive: true }).filter((path) => path.startsWith('blobs')),
    user.model.requests.length,
  ];
  const ask = (...args) => user.run('ask', ...args);
  const metadata = (content) => ask('Hi', '--metadata', user.file('bad.json', content));
  const image = (content) => ask('Hi', '--image', user.file('bad.png', content));

  test.each([
    ['blank text', () => ask(' \n\t'), /blank/],
    ['no text at all', () => ask(), /blank/],
    ['stdin that is not UTF-8', () => user.pipe(Buffer.from([0x68, 0xff]), 'ask', '-'), /not valid UTF-8/],
    ['half a surrogate pair', () => user.pipe(Buffer.from([0x68, 0xed, 0xa0, 0x80]), 'send'), /not valid UTF-8/],
    ['one character too many', () => user.pipe('x'.repeat(1_048_577), 'ask', '-'), /1,048,576/],
    ['endless stdin', () => user.shell('yes | turnkeep ask -').done, /1,048,576/],
    ['eleven images', () => ask('Hi', ...Array(11).fill(['--image', 'a.png']).flat()), /11 images/],
    ['an image over 20 MiB', () => image(Buffer.alloc(20 * 2 ** 20 + 1)), /20 MiB/],
    ['an image that is cut short', async () => image((await png(1)).subarray(0, 60)), /cannot be decoded/],
    ['a missing image', () => ask('Hi', '--image', 'gone.png'), /gone\.png.*no such file/],
    ['a folder for a file', () => ask('Hi', '--schema', user.cwd), /is a folder/],
    ['metadata over 16 MiB', () => metadata(`"${'x'.repeat(16 * 2 ** 20 - 1)}"`), /16 MiB/],
    ['metadata 129 levels deep', () => metadata('['.repeat(129) + ']'.repeat(129)), /128 levels/],
    ['NaN', () => metadata('{"a": NaN}'), /line 1, column 7.*NaN/],
    ['Infinity', () => metadata('[-Infinity]'), /Infinity/],
    ['a repeated key', () => metadata('{"a": 1,\n"a": 1}'), /line 2.*"a" is repeated/],
    ['metadata in UTF-16', () => metadata(Buffer.from('\uFEFF{}', 'utf16le')), /not valid UTF-8/],
    ['a schema that is none', () => ask('Hi', '--schema', user.file('bad.json', '{"type": "thing"}')), /schema/],
    ['an unknown agent', () => ask('Hi', '--agent', 'nobody'), /nobody/],
    ['a bad conversation name', () => ask('Hi', '-c', '../up'), /conversation name/],
    ['a bad id', () => ask('Hi', '--id', 'x'.repeat(65)), /turn id/],
    ['a missing workspace', () => ask('Hi', '--cd', join(user.dir, 'gone')), /gone does not exist/],
    ['a worktree outside git', () => ask('Hi', '--worktree'), /git/],
    ['--new with a name', () => ask('Hi', '--new', '-c', 'named'), /cannot be used with/],
    ['text without its quotes', () => ask('Two', 'words'), /too many arguments/],
    ['a misspelt option', () => ask('Hi', '--readonly'), /--read-only/],
    ['a bad timeout', () => ask('Hi', '--timeout', 'soon'), /--timeout/],
    ['a bad state', () => user.run('ls', '--state', 'done'), /"done" is not a state/],
    ['a bad turn name', () => user.run('show', 'no name'), /<conversation>\/<id>/],
    ['wait without a turn', () => user.run('wait'), /--all/],
    ...['show', 'journal', 'wait', 'stop', 'resume', 'approve', 'deny'].map((command) => [
      `an unknown turn to ${command}`,
      () => user.run(command, 'no/such'),
      /no\/such/,
    ]),
    ...(process.platform === 'linux'
      ? [
          [
            'an argument that is not UTF-8',
            () => user.shell(`turnkeep ask "$(printf 'caf\\351')"`).done,
            /not valid UTF-8/,
          ],
        ]
      : []),
  ])('%s is refused with its cause, and nothing is stored', async (_, act, cause) => {
    const before = await stored();
    expect(await act()).toEqual({ code: 2, stdout: '', stderr: expect.stringMatching(cause) });
    expect(await stored()).toEqual(before);
  });

  test.each([
    ['half a surrogate pair', '{"conversation":"x","text":"\\ud800"}', /well-formed/],
    ['bytes that are not UTF-8', Buffer.from('{"conversation":"x","text":"caf\xe9"}', 'latin1'), /UTF-8/],
    ['an unknown field', '{"conversation":"x","text":"Hi","sandbox":"danger-full-access"}', /sandbox/],
    ['a repeated key', '{"conversation":"x","text":"Hi","text":"Ho"}', /repeated/],
    ['text that is a number', '{"conversation":"x","text":1.0}', /text/],
    ['a relative workspace', '{"conversation":"x","text":"Hi","workspace":"app"}', /absolute/],
  ])('%s is refused over HTTP', async (_, body, cause) => {
    const before = await stored();
    expect(await user.http('POST', '/v1/turns', { body })).toEqual({ status: 400, text: expect.stringMatching(cause) });
    expect(await stored()).toEqual(before);
  });

  test.each([
    ['half a surrogate pair', 'a\ud800', {}, /well-formed/],
    ['NaN', 'Hi', { metadata: { a: NaN } }, /NaN/],
    ['a misspelt option', 'Hi', { readonly: true }, /readonly/],
  ])('%s is refused by the SDK', async (_, text, options, cause) => {
    const before = await stored();
    const sending = turnkeep.conversation('x').send(text, options);
    await expect(sending).rejects.toMatchObject({ code: 'invalid', message: expect.stringMatching(cause) });
    expect(await stored()).toEqual(before);
  });
});
