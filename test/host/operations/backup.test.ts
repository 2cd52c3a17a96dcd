import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { homeAt } from '../../../contract/home';
import { httpError, logIn, say } from '../../../testkit';
import { reaches, Rig } from '../../support/rig';
import { doctor, turnkeep } from '../../support/command';

let rig: Rig;
beforeAll(async () => (rig = await Rig.start()));
afterAll(() => rig.close());

test('a backup of a live home is a home: its answers, schedules and open turns are all there', async () => {
  const long = 'A long answer. '.repeat(6000).trim();
  const finished = await rig.story(say(long)).send();
  await finished.result();
  await rig.turnkeep.schedules.add('yearly', { cron: '0 0 29 2 *', text: 'Leap' });
  const story = rig.story(httpError(401));
  const [held, queued] = [await story.send('First'), await story.send('Second')];
  await reaches(held, 'held', 'login');

  const backup = join(rig.host.dir, 'back up');
  expect(await turnkeep(rig.host, ['backup', backup])).toMatchObject({ code: 0 });
  expect(statSync(backup).mode & 0o777).toBe(0o700);
  await rig.turnkeep.down({ now: true });
  rmSync(rig.host.home, { recursive: true });
  renameSync(backup, rig.host.home);
  await rig.host.up();

  expect(await finished.show()).toMatchObject({ state: 'completed', answer: long });
  const { handle } = await rig.temporal();
  expect(await handle(finished.name).result()).toMatchObject({ state: 'completed' });
  expect(await rig.turnkeep.schedules.list()).toMatchObject([{ name: 'yearly', text: 'Leap' }]);
  story.responses = [say('Done')];
  logIn(rig.host.codexHome);
  expect(await queued.result()).toMatchObject({ state: 'completed' });
  expect(await held.show()).toMatchObject({ state: 'completed' });
  expect(story.requests.at(-1)!.texts.filter((text) => /^(First|Second)$/.test(text))).toEqual(['First', 'Second']);
});

test('a backup forgets how far the chats were heard, so that a restored host runs nothing that they asked since', async () => {
  const cursors = (db) => db.prepare('SELECT source FROM chat_cursors').pluck().all();
  rig.journal((db) => db.exec("INSERT INTO chat_cursors VALUES ('team', 1, 2)"));
  const backup = homeAt(join(rig.host.dir, 'with a chat'));
  expect(await turnkeep(rig.host, ['backup', backup.dir])).toMatchObject({ code: 0 });

  const copy = new Database(backup.journal);
  expect(cursors(copy)).toEqual([]);
  copy.close();
  expect(rig.journal(cursors)).toEqual(['team']);
});

test('a backup overwrites nothing, and does not go into the home', async () => {
  const taken = join(rig.host.dir, 'taken');
  mkdirSync(taken);
  writeFileSync(join(taken, 'token'), 'mine');
  const [full, inside] = await Promise.all(
    [taken, join(rig.host.home, 'copy')].map((folder) => turnkeep(rig.host, ['backup', folder])),
  );

  expect(full).toMatchObject({ code: 2, stderr: expect.stringContaining('is not empty') });
  expect(inside).toMatchObject({ code: 2, stderr: expect.stringContaining('inside the home') });
  expect(readdirSync(taken)).toEqual(['token']);
  expect(readFileSync(join(taken, 'token'), 'utf8')).toBe('mine');
});

test('doctor passes a restored home, and names the turn whose blob has been damaged since', async () => {
  const turn = await rig.story(say('Done')).send('A long request. '.repeat(6000));
  await turn.result();
  rig.host.configure({ host: 'renamed' });
  const healthy = await doctor(rig.host);
  expect(healthy.stdout).not.toMatch(/"failure"/);
  expect(healthy).toMatchObject({
    code: 0,
    config: { state: 'warning', detail: expect.stringContaining('keeps its first name') },
    sandbox: { state: 'ok' },
    login: { detail: 'chatgpt' },
    'search attributes': { state: 'ok' },
  });

  const blobs = readdirSync(join(rig.host.home, 'blobs'), { recursive: true, encoding: 'utf8' }).map((name) =>
    join(rig.host.home, 'blobs', name),
  );
  const blob = blobs.find(
    (path) => statSync(path).isFile() && readFileSync(path, 'utf8').startsWith('A long request'),
  )!;
  rmSync(blob);
  writeFileSync(blob, 'Another long request');
  expect(await doctor(rig.host)).toMatchObject({
    code: 1,
    journal: { state: 'failure', detail: expect.stringContaining(turn.name) },
  });
});
