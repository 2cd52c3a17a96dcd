/** A source that is no chat, added as CONTRIBUTING.md describes. */
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { replaceFile } from '../../../activities/os/files';
import { homeAt } from '../../../contract/home';
import { callTool, run, say } from '../../../testkit';
import { startChatServer } from '../../chat/servers';
import { QUICK, reaches, Rig, type Story } from '../../support/rig';
import { latch, until } from '../../support/until';

const config = { timings: QUICK, agents: { default: { sandbox: 'read-only', approvals: 'on-request' } } };
let rig: Rig;
let folder: string;

beforeAll(async () => {
  rig = await Rig.start({ config }, ({ host }) => {
    mkdirSync((folder = join(host.dir, 'requests')));
    host.env.REQUEST_FOLDER = folder;
    host.env.NODE_OPTIONS = `--require ${JSON.stringify(join(__dirname, 'list-folder-source.js'))}`;
  });
});
afterAll(() => rig.close());

const fileOf = ({ name }: Story) => join(folder, `${name}.request`);

async function ask(story: Story) {
  replaceFile(fileOf(story), `Do the work of ${story.name}`);
  await story.request(1);
  return rig.turnkeep.turn(`${story.name}/1`);
}

function delivered(story: Story) {
  const out = `${fileOf(story)}.out`;
  return (existsSync(out) ? readFileSync(out, 'utf8').split('\n').filter(Boolean) : []).map((line) => JSON.parse(line));
}

test('it gets a message in mid-run, a notice and the reply, once each, also across a restart', async () => {
  const { open, opened } = latch();
  const story = rig.story(
    callTool('send_message_to_user_async', { message: 'Half done.' }),
    () => opened.then(() => run('true', { escalate: 'It has to' })),
    say('All done.'),
  );
  const turn = await ask(story);
  await until(() => delivered(story).length > 0);
  open();
  await until(async () => (await turn.journal()).filter(({ type }) => type === 'delivered').length > 1);
  await rig.restart();
  await turn.approve();
  expect(await turn.result()).toMatchObject({ state: 'completed' });
  expect(delivered(story)).toEqual([
    { kind: 'message', text: 'Half done.' },
    { kind: 'notice', text: expect.stringContaining('approval') },
    { kind: 'reply', text: 'All done.' },
  ]);
  expect(story.requests).toHaveLength(3);
});

test('a request that was deleted is withdrawn, and gets no answer', async () => {
  const story = rig.story(() => (rmSync(fileOf(story)), say('Too late')));
  const turn = await ask(story);
  expect(await turn.result()).toMatchObject({ state: 'withdrawn', reason: 'deleted' });
  expect(delivered(story).filter(({ kind }) => kind === 'reply')).toEqual([]);
});

test('a reply waits while the source is away, and a chat can connect meanwhile', async () => {
  const story = rig.story(() => (renameSync(folder, `${folder}-away`), say('Kept')));
  const turn = await ask(story);
  await reaches(turn, 'waiting', 'source');

  const chat = await startChatServer('telegram');
  try {
    const secrets = Object.entries(chat.secrets).map((pair) => `${pair.join('=')}\n`);
    replaceFile(homeAt(rig.host.home).secrets, secrets.join(''));
    rig.host.configure({ ...config, sources: { team: chat.source() } });
    await until(async () => (await rig.turnkeep.status()).sources[0]?.connected);
  } finally {
    await chat.down();
  }

  renameSync(`${folder}-away`, folder);
  expect(await turn.result()).toMatchObject({ state: 'completed' });
  expect(delivered(story)).toEqual([{ kind: 'reply', text: 'Kept' }]);
});
