/** Single files of the home are lost or spoilt, and what the command line advises. */
import { once } from 'node:events';
import { readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { homeAt } from '../../../contract/home';
import { say } from '../../../testkit';
import { doctor, turnkeep } from '../../support/command';
import { reaches, Rig } from '../../support/rig';
import { latch, until } from '../../support/until';

let rig: Rig;
beforeAll(async () => (rig = await Rig.start()));
afterAll(() => rig.close());

const long = (word) => `${word} `.repeat(20_000).trim();

/** Returns the way to put it back. */
function loseBlob(start) {
  const { blobs } = homeAt(rig.host.home);
  const files = readdirSync(blobs).map((name) => join(blobs, name));
  const file = files.find((path) => readFileSync(path, 'utf8').startsWith(start))!;
  const away = join(rig.host.dir, 'away');
  renameSync(file, away);
  return () => renameSync(away, file);
}

test('a lost answer is shown as lost, and costs no other turn its place in ls', async () => {
  const [lost, whole] = [await rig.story(say(long('Lost'))).send(), await rig.story(say(long('Whole'))).send()];
  await Promise.all([lost.result(), whole.result()]);
  const putBack = loseBlob('Lost');
  const notice = expect.stringContaining('This is lost');
  expect(await turnkeep(rig.host, ['ls'])).toMatchObject({ code: 0, stdout: expect.stringContaining(lost.name) });
  const answers = Object.fromEntries((await rig.turnkeep.list()).map(({ turn, answer }) => [turn, answer]));
  expect(answers).toEqual({ [lost.name]: notice, [whole.name]: long('Whole') });
  expect((await lost.journal()).find(({ type }) => type === 'reply')!.data.text).toEqual(notice);
  for await (const event of lost.events()) if (event.type === 'reply') expect(event.answer).toEqual(notice);
  putBack();
});

test('a turn whose request is lost is held with the cause, and the model gets no stand-in', async () => {
  const answer = latch();
  const story = rig.story(() => answer.opened.then(() => say('Done')));
  await story.send('First');
  const turn = await story.send(long('Second'));
  const putBack = loseBlob('Second');
  answer.open();
  expect((await reaches(turn, 'held', 'host_error')).detail).toMatch(/blobs\/\w+ is missing/);
  expect(story.requests).toHaveLength(1);
  putBack();
  await turn.result();
  expect(story.requests.at(-1)!.texts).toEqual(['First', long('Second')]);
});

test('a turn that is sent during down is told so, and not to raise a limit', async () => {
  const answer = latch();
  const story = rig.story(() => answer.opened.then(() => say('Done')));
  await story.send();
  await story.request(1);
  const down = rig.turnkeep.down();
  await until(() => readFileSync(join(rig.host.home, 'logs/host.log'), 'utf8').includes('going down'));
  const { code, stderr } = await turnkeep(rig.host, ['send', '-c', 'late', '--id', '1', 'Late']);
  answer.open();
  await down;
  expect([code, stderr]).toEqual([0, expect.stringContaining('The host is going down')]);
  expect(stderr + (await turnkeep(rig.host, ['show', 'late/1'])).stdout).not.toContain('maxRunningTurns');
});

test('doctor fails where a host could not start, and a spoilt lock stops none', async () => {
  await turnkeep(rig.host, ['down', '--now']);
  const stranger = createServer().listen(0, '127.0.0.1');
  await once(stranger, 'listening');
  rig.host.configure({ listen: stranger.address().port });
  const checks = await doctor(rig.host).finally(() => stranger.close());
  expect(checks).toMatchObject({ code: 1, listen: { detail: expect.stringContaining('another program') } });

  rig.host.configure({});
  writeFileSync(homeAt(rig.host.home).lock, 'x'.repeat(5000));
  await rig.host.up();
  expect(await rig.turnkeep.turn('late/1').result()).toMatchObject({ state: 'completed' });
});
