import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import sharp from 'sharp';
import { replaceFile } from '../../../activities/os/files';
import { httpError, say } from '../../../testkit';
import { reaches, Rig, runsOf } from '../../support/rig';
import { addTextOnlyModel, TEXT_ONLY } from '../../support/text-only-model';
import { latch } from '../../support/until';
import { CODE_MODE, dataOf, PLAIN, recordsOf, rewriteRecords, setAgents, spoilBlob } from './stage';

const WEEK_MS = 7 * 24 * 60 * 60 * 1000;

let rig: Rig;
let catalog: ReturnType<typeof addTextOnlyModel>;
const agents = {};

beforeAll(async () => {
  rig = await Rig.start({}, ({ host }) => {
    catalog = addTextOnlyModel(host, {
      [`${TEXT_ONLY}-plus`]: ['text', 'image'],
      growing: ['text'],
      shrinking: ['text', 'image'],
    });
  });
});
afterAll(() => rig.close());

let shade = 0;
/** No two are alike, so that spoiling one blob touches one test. */
function picture() {
  return sharp({ create: { width: 16, height: 8, channels: 3, background: { r: (shade += 3), g: 0, b: 0 } } });
}

/** Each story has an agent of its own name. Without a model, it leaves the config. */
function setModel({ name }, model?: string) {
  if (model) agents[name] = { model };
  else delete agents[name];
  setAgents(rig, agents);
}

async function sendImages(model, ...responses) {
  const story = rig.story(...responses, say('Two red bars'));
  const images = [await picture().png().toBuffer(), await picture().jpeg().toBuffer()];
  setModel(story, model);
  return { story, images, turn: await story.send(' What are these?\n', { agent: story.name, images }) };
}

async function refused(...responses) {
  const sent = await sendImages(TEXT_ONLY, ...responses);
  await reaches(sent.turn, 'held', 'images_unsupported');
  return sent;
}

function expectSentWhole({ story, images }) {
  expect(story.requests.map(({ texts, images }) => ({ texts, images }))).toEqual([
    { texts: [' What are these?\n'], images },
  ]);
}

test('images as people have them reach the model, whatever their files are called', async () => {
  const story = rig.story(say('Seen'));
  const files = {
    'a.PNG': picture().png(),
    'really-a-jpeg.png': picture().jpeg(),
    'no-extension': picture().webp(),
    'd.gif': picture().gif(),
    'IMG_0001.JPG': picture().withMetadata({ orientation: 6 }).jpeg(),
  };
  for (const [name, image] of Object.entries(files)) writeFileSync(join(story.workspace, name), await image.toBuffer());
  const images = Object.keys(files).map((name) => join(story.workspace, name));
  expect((await (await story.send('', { images })).result()).answer).toBe('Seen');

  const seen = await Promise.all(story.requests[0].images.map((bytes) => sharp(bytes).metadata()));
  expect(seen.map(({ format, width }) => `${format} ${width}`)).toEqual([
    'png 16',
    'jpeg 16',
    'webp 16',
    'png 16',
    'jpeg 8',
  ]);
});

test('an image that Codex cannot take is refused with its cause, and leaves the thread clean', async () => {
  const story = rig.story(say('Fine'));
  const svg = Buffer.from('<svg xmlns="http://www.w3.org/2000/svg" width="8" height="8"/>');
  await expect(story.send('Look', { images: [await picture().png().toBuffer(), svg] })).rejects.toThrow(
    'Image 2 is in SVG',
  );
  await (await story.send('Only words')).result();
  expect(story.requests).toMatchObject([{ texts: ['Only words'], images: [] }]);
});

test.each([PLAIN, CODE_MODE])(
  'a refused request goes on once and whole with %s, and its refusal stays',
  async (model) => {
    const sent = await refused();
    const { story, turn } = sent;
    expect((await turn.show()).detail).toContain(`${TEXT_ONLY} takes no images`);
    const before = recordsOf(rig, turn);
    expect(before.map(({ key }) => key)).toEqual(
      expect.arrayContaining(['images/refused', 'notice/images_unsupported']),
    );
    expect(story.requests).toEqual([]);

    setModel(story, model);
    expect(await turn.result()).toMatchObject({ state: 'completed', replies: ['Two red bars'] });
    expectSentWhole(sent);
    expect(story.requests[0].model).toBe(model);
    expect(recordsOf(rig, turn).slice(0, before.length)).toEqual(before);
    expect(dataOf(rig, turn, 'notice').map(({ state }) => state)).toEqual(['held', 'completed']);
  },
);

test('the queue moves on, and the refused request comes back at its tail', async () => {
  const busy = latch();
  const { story, turn, images } = await refused(() => busy.opened.then(() => say('Second done')), say('Third done'));
  await story.send('second');
  await story.send('third');
  await story.request(1);
  setModel(story, CODE_MODE);
  await reaches(turn, 'queued', 'conversation');
  busy.open();

  expect((await turn.result()).answer).toBe('Two red bars');
  expect(story.requests).toHaveLength(3);
  expect(story.requests[2]).toMatchObject({
    model: CODE_MODE,
    texts: ['second', 'third', ' What are these?\n'],
    images,
  });
});

test('it goes on once when the host dies just after letting it back in', async () => {
  const sent = await refused();
  await rig.arm('images-rejoined', 'host');
  setModel(sent.story, CODE_MODE);
  await rig.host.exited();
  expect(sent.story.requests).toEqual([]);
  await rig.host.up();

  expect(runsOf(await sent.turn.result())).toEqual(['first:completed']);
  expectSentWhole(sent);
  expect(dataOf(rig, sent.turn, 'images_rejoined')).toHaveLength(1);
});

describe('a refused request is not sent after', () => {
  const stored = (turn) => dataOf(rig, turn, 'admitted')[0].images;
  const REFUSAL = "WHERE turn = ? AND key = 'images/refused'";

  test.each([
    ['a changed image', ({ turn, images }) => spoilBlob(rig, stored(turn)[1], images[0]), 'failed', 'images_changed'],
    ['a lost image', ({ turn }) => spoilBlob(rig, stored(turn)[0], null), 'failed', 'images_changed'],
    [
      'a changed order',
      ({ turn }) => {
        const sql = "UPDATE records SET data = json_set(data, '$.images', json(?)) WHERE turn = ? AND key = 'admitted'";
        rewriteRecords(rig, sql, JSON.stringify(stored(turn).reverse()), turn.name);
      },
      'failed',
      'images_changed',
    ],
    [
      'the loss of its refusal',
      ({ turn }) => rewriteRecords(rig, `DELETE FROM records ${REFUSAL}`, turn.name),
      'failed',
      'images_changed',
    ],
    [
      'any sign of a run',
      ({ turn }) =>
        rig.journal((db) =>
          db
            .prepare("INSERT INTO runs (turn, key, kind, n, phase) VALUES (?, 'first-1', 'first', 1, 'reserved')")
            .run(turn.name),
        ),
      'failed',
      'images_dispatched',
    ],
    ['a stop', ({ turn }) => turn.stop(), 'stopped', null],
    [
      'lost access',
      ({ story, turn }) => {
        setModel(story);
        return turn.result();
      },
      'withdrawn',
      'forbidden',
    ],
  ])('%s', async (_, change, state, reason) => {
    const sent = await refused();
    await change(sent);
    setModel(sent.story, CODE_MODE);
    expect(await sent.turn.result()).toMatchObject({ state, reason, detail: expect.any(String), runs: [] });
    expect(sent.story.requests).toEqual([]);
  });

  test('seven days, and not before', async () => {
    const [young, old] = [await refused(), await refused()];
    const age = ({ turn }, ms) =>
      rig.journal((db) =>
        db.prepare('UPDATE turns SET imagesRefusedAt = imagesRefusedAt - ? WHERE name = ?').run(ms, turn.name),
      );
    age(young, WEEK_MS - 10 * 60_000);
    age(old, WEEK_MS);
    expect(await old.turn.result()).toMatchObject({ state: 'failed', reason: 'images_expired' });
    setModel(young.story, CODE_MODE);
    expect((await young.turn.result()).state).toBe('completed');
    expect(old.story.requests).toEqual([]);
  });

  test('a second refusal', async () => {
    const busy = latch();
    const { story, turn } = await refused(() => busy.opened.then(() => say('Done')));
    await story.send('second');
    await story.request(1);
    setModel(story, CODE_MODE);
    await reaches(turn, 'queued', 'conversation');
    setModel(story, TEXT_ONLY);
    busy.open();

    expect(await turn.result()).toMatchObject({ state: 'failed', reason: 'images_unsupported', runs: [] });
    expect(story.requests).toHaveLength(1);
  });
});

test('a failure of its one continuation is final', async () => {
  const sent = await refused(httpError(400, { error: { code: 'invalid_prompt', message: 'No thanks' } }));
  setModel(sent.story, CODE_MODE);
  expect(await sent.turn.result()).toMatchObject({ state: 'failed', detail: expect.stringContaining('No thanks') });
  expectSentWhole(sent);
});

test('a model that loses its images while the turn waits for the workspace is given none', async () => {
  const busy = latch();
  const story = rig.story(() => busy.opened.then(() => say('Done')));
  await rig.turnkeep.conversation('writer').send('Write', { workspace: story.workspace });
  await story.request(1);
  setModel(story, CODE_MODE);
  const turn = await story.send('Look', { agent: story.name, images: [await picture().png().toBuffer()] });
  await reaches(turn, 'queued', 'workspace');
  setModel(story, TEXT_ONLY);
  busy.open();
  expect(await turn.wait()).toMatchObject({ state: 'held', reason: 'images_unsupported' });
  await turn.stop();
  expect(story.requests).toHaveLength(1);
});

test('a request whose run was already reserved fails at once, and is promised no second chance', async () => {
  await rig.arm('reserved', 'host');
  const { story, turn } = await sendImages(CODE_MODE);
  await rig.host.exited();
  setModel(story, TEXT_ONLY);
  await rig.host.up();
  expect(await turn.wait()).toMatchObject({ state: 'failed', reason: 'images_dispatched' });
  expect(story.requests).toEqual([]);
});

test.each([`${TEXT_ONLY}-2026-01`, `vendor/${TEXT_ONLY}`, `my-vendor/${TEXT_ONLY}`])(
  '%s is known by the entry that Codex uses for it',
  async (model) => {
    const { story, turn } = await sendImages(model);
    const view = await turn.wait();
    expect(view).toMatchObject({ state: 'held', reason: 'images_unsupported' });
    await turn.stop();
    expect(story.requests).toEqual([]);
  },
);

test.each([`${TEXT_ONLY}-plus-2026`, `two/levels/${TEXT_ONLY}`, `a.b/${TEXT_ONLY}`, 'unheard-of'])(
  '%s is given its images',
  async (model) => {
    const sent = await sendImages(model);
    expect((await sent.turn.wait()).state).toBe('completed');
    expectSentWhole(sent);
  },
);

test("a refused request outlasts a bad edit of Codex's config, and says what is wrong", async () => {
  const sent = await refused();
  const file = join(rig.host.codexHome, 'config.toml');
  const good = readFileSync(file);
  replaceFile(file, 'model = ');
  const view = await reaches(sent.turn, 'held', 'host_error').finally(() => replaceFile(file, good.toString()));
  expect(view.detail).toContain('config.toml');
  setModel(sent.story, CODE_MODE);
  expect((await sent.turn.result()).state).toBe('completed');
  expectSentWhole(sent);
});

describe("after an edit of Codex's catalog", () => {
  beforeAll(() => catalog.replaceOthers({ growing: ['text', 'image'], shrinking: ['text'] }));

  test('a model that has lost its images is given none', async () => {
    const { story, turn } = await sendImages('shrinking');
    const view = await turn.wait();
    expect(view).toMatchObject({ state: 'held', reason: 'images_unsupported' });
    await turn.stop();
    expect(story.requests).toEqual([]);
  });

  test('a model that has gained them gets them from the next Codex', async () => {
    const sent = await sendImages('growing');
    await reaches(sent.turn, 'held', 'images_unsupported');
    await rig.host.kill('codex');
    expect((await sent.turn.result()).state).toBe('completed');
    expectSentWhole(sent);
  });
});
