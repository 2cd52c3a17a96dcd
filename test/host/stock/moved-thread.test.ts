import { existsSync, rmSync, utimesSync } from 'node:fs';
import { run, say } from '../../../testkit';
import { reaches, Rig, runsOf } from '../../support/rig';
import { until } from '../../support/until';
import { archive, asUser, type Codex } from './as-user';

let rig: Rig;
beforeAll(async () => (rig = await Rig.start()));
afterAll(() => rig.close());

function compress(file: string): (codex: Codex) => Promise<unknown> {
  return async (codex) => {
    // Codex packs only the threads that have long been left alone.
    utimesSync(file, 0, 0);
    await codex.call('rollout/compress');
    await until(() => !existsSync(file));
  };
}

test('after an edit of an earlier prompt, a crash inside a command holds the turn', async () => {
  const story = rig.story(say('One'), say('Two'), run('echo ran >> effects; sleep 600'), say('It was cut short'));
  for (const text of ['First', 'Second']) await (await story.send(text)).result();
  const before = story.rolloutFile;
  await rig.host.kill('codex');
  await asUser(rig.host, story, async (codex, threadId) => {
    await codex.call('thread/resume', { threadId, sandbox: 'read-only' });
    await codex.call('thread/revert', { threadId, beforeTurnId: story.requests[1].turnId });
  });

  const turn = await story.send('Third');
  await story.made('effects');
  await rig.host.kill('codex');
  expect(runsOf(await reaches(turn, 'held', 'unknown_effect'))).toEqual(['first:crashed', 'inspect:completed']);
  expect(story.requests[2].texts).toEqual(['First', 'Third']);
  expect(story.rolloutFile).not.toBe(before);
  await turn.stop();
});

test.each(['archived', 'compressed'])('a conversation goes on in a thread that was %s', async (how) => {
  const story = rig.story(say('One'), say('Two'));
  await (await story.send('First')).result();
  await rig.host.kill('codex');
  await asUser(rig.host, story, how === 'archived' ? archive : compress(story.rolloutFile));
  expect(existsSync(story.rolloutFile)).toBe(false);

  expect(await (await story.send('Second')).wait()).toMatchObject({ state: 'completed', answer: 'Two' });
  expect(story.requests[1].texts).toEqual(['First', 'Second']);
});

test('a run that was cut short is still judged on its file when the thread is archived meanwhile', async () => {
  const story = rig.story(run('echo ran >> effects; sleep 600'), say('It was cut short'));
  const turn = await story.send();
  await story.made('effects');
  await rig.host.kill('host', 'codex');
  await asUser(rig.host, story, archive);
  await rig.host.up();
  expect(runsOf(await reaches(turn, 'held', 'unknown_effect'))).toEqual(['first:crashed', 'inspect:completed']);
  await turn.stop();
});

test('a loaded thread whose file was deleted is lost, and nothing is sent to it', async () => {
  const story = rig.story(say('One'));
  await (await story.send('First')).result();
  rmSync(story.rolloutFile);
  const turn = await story.send('Second');
  await reaches(turn, 'held', 'thread_lost');
  expect(story.requests).toHaveLength(1);
  await turn.stop();
});
