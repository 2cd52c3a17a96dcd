/** What a person is told while a disk is full or read-only. `lost-lines.test.ts` has what Codex loses to one. */
import { isAlive } from '../../../client/local-host';
import { run, say } from '../../../testkit';
import { doctor, turnkeep } from '../../support/command';
import { prepareHost } from '../../support/host';
import { testInNamespace } from '../../support/namespace';
import { reaches, runsOf } from '../../support/rig';
import { onSmallDisks, rigOnSmallDisks } from '../../support/small-disk';
import { latch, until } from '../../support/until';

/** Neither the system's bare words, nor advice that would lose what is intact. */
const UNHELPFUL =
  /I\/O error|EROFS|ENOSPC|SQLITE|unable to open|readonly database|or disk is full|os error|restore|backup\b/i;

async function output(host, ...args) {
  const result = await turnkeep(host, args);
  expect(result.stdout + result.stderr).not.toMatch(UNHELPFUL);
  return result;
}

testInNamespace(
  "a home's disk that fills under a run is named wherever the turn is shown, and the turn then goes on",
  async () => {
    const { rig, disks } = await rigOnSmallDisks();
    const { host } = rig;
    const cause = `the disk that holds ${host.home} is full`;
    try {
      const answer = latch();
      const story = rig.story(run('echo once >> effects'), () => answer.opened.then(() => say('Done')));
      const asking = output(host, 'ask', '-c', story.name, '--id', '1', '--cd', story.workspace, 'Work');
      await story.request(2);
      const turn = rig.turnkeep.turn(`${story.name}/1`);
      disks.home.fill();
      await reaches(turn, 'waiting', 'disk');
      answer.open();

      for (const args of [['show', turn.name], ['ls', '--json'], ['status']])
        expect((await output(host, ...args)).stdout).toContain(cause);
      const refused = await output(host, 'send', '-c', 'other', 'A long request. '.repeat(6000));
      expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });

      disks.home.free();
      expect(await asking).toMatchObject({ code: 0, stdout: 'Done\n', stderr: expect.stringContaining(cause) });
      expect([runsOf(await turn.show()), story.lines('effects')]).toEqual([['first:completed'], ['once']]);
      expect((await (await story.send('Again')).result()).answer).toBe('Done');
      expect((await rig.turnkeep.status()).problems).toEqual([]);

      disks.codex.fill(20);
      expect((await rig.turnkeep.status()).problems).toMatchObject([
        { reason: 'disk', detail: expect.stringContaining(host.codexHome) },
      ]);
      disks.codex.free();
      disks.codex.makeReadOnly();
      const waiting = await rig.story(say('Done')).send();
      expect((await reaches(waiting, 'held', 'host_error')).detail).toContain(`${host.codexHome} cannot be written`);
      disks.codex.makeWritable();
      expect(runsOf(await waiting.result())).toEqual(['first:completed']);

      disks.home.fill();
      const { host: own, codex, temporal } = await rig.turnkeep.status();
      expect(await output(host, 'down', '--now')).toMatchObject({ code: 0 });
      await until(() => [own, codex, temporal].every(({ pid }) => !isAlive(pid)));
    } finally {
      await rig.close();
    }
  },
  240_000,
);

testInNamespace(
  'with the host down, a disk that takes nothing is named, the turns can be read, and doctor advises no harm',
  async () => {
    const host = await prepareHost({ script: () => say('Done') });
    const disks = onSmallDisks(host);
    const faults = {
      full: [(disk) => disk.fill(), (disk) => disk.free()],
      'read-only': [(disk) => disk.makeReadOnly(), (disk) => disk.makeWritable()],
    };
    try {
      // A first start that fails leaves a journal with nothing in it.
      disks.home.fill();
      expect((await output(host, 'send', 'First')).stderr).toContain(`${host.home} is full`);
      disks.home.free();
      expect(await output(host, 'ls', '--json')).toMatchObject({ code: 0, stdout: '[]\n' });
      expect(await output(host, 'ask', '-c', 'c', '--id', '1', 'First')).toMatchObject({ code: 0 });
      await output(host, 'down', '--now');

      for (const [words, [spoil, mend]] of Object.entries(faults)) {
        for (const disk of Object.values(disks)) spoil(disk);
        const cause = expect.stringContaining(`${host.home} is ${words}`);
        const checks = await doctor(host);
        expect(checks).toMatchObject({
          code: 1,
          disk: { state: 'failure', detail: cause },
          'codex disk': { state: 'failure', detail: expect.stringContaining(`${host.codexHome} is ${words}`) },
          journal: { state: 'ok', detail: expect.stringContaining('intact') },
        });
        expect(checks.stdout).not.toMatch(UNHELPFUL);
        expect(await output(host, 'send', 'Second')).toMatchObject({ code: 2, stderr: cause });
        expect(await output(host, 'status')).toMatchObject({ code: 0, stdout: cause });
        expect(JSON.parse((await output(host, 'ls', '--json')).stdout)).toMatchObject([{ answer: 'Done' }]);
        expect(await output(host, 'down')).toMatchObject({ code: 0 });
        for (const disk of Object.values(disks)) mend(disk);
      }

      disks.codex.fill(20);
      expect(await doctor(host)).toMatchObject({ code: 1, 'codex disk': { state: 'failure' } });
    } finally {
      await host.close();
    }
  },
  240_000,
);
