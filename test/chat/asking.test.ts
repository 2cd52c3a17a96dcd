import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { hang, run, say, usageLimit } from '../../testkit';
import { turnkeep } from '../support/command';
import { HostRig } from './host-rig';
import { STRANGER } from './servers';
import { picture } from './picture';
import { latch, until } from '../support/until';

let rig: HostRig;
beforeAll(async () => void (rig = await HostRig.start()));
afterAll(() => rig.close());

describe('a message', () => {
  test.concurrent('that comes first as a retry, and then again, is one turn with one answer', () =>
    rig.each(async (me) => {
      const cue = rig.cue(() => say('**Done** once'));
      const text = `  ${cue} a < b && "c"\n\n\tend `;
      const id = me.post({ text, asRetry: true });
      me.server.redeliver(id);
      const turn = await me.turn(id);
      expect(rig.requests(cue).map(({ texts }) => texts)).toEqual([[text]]);
      expect(me.replies()).toMatchObject([{ text: expect.stringContaining('Done'), rich: true }]);
      expect(turn.deliveries).toEqual([{ key: 'reply/1/1', state: 'confirmed', detail: null }]);
      expect(me.server.reactions).toContain(id);
    }),
  );

  test.concurrent('in a group needs a mention, keeps its indented code, and has a conversation for each thread', () =>
    rig.each(async (me) => {
      const group = me.number;
      const talk = me.post({ group, text: 'lunch?' });
      const bot = me.post({ group, mention: true, bot: true, text: ' beep' });
      const cue = rig.cue(() => say('seen'));
      const text = `\n\n    ${cue}()\n\n\n    done\n`;
      const [outside, inside] = [
        me.post({ group, mention: true, text }),
        me.ask('in thread', { group, mention: true, thread: talk }),
      ];
      const turns = [await me.turn(outside), await me.turn(inside)];
      expect(rig.requests(cue).map(({ texts }) => texts)).toEqual([[text]]);
      expect(turns[0].conversation).not.toBe(turns[1].conversation);
      expect(me.replies().find((reply) => reply.text === 'in thread')?.thread).toContain(talk.replace('om_', ''));
      expect([me.find(talk), me.find(bot), me.replies().length]).toEqual([undefined, undefined, 2]);
    }),
  );

  test.concurrent('of a stranger causes nothing, and the owner sees the id to allow', async () => {
    const image = await picture('red');
    await rig.each(async (me) => {
      const stranger = rig.person(me.type, STRANGER);
      const sender = me.server.userId(STRANGER);
      const ids = [stranger.ask('no', { image }), stranger.post('/help')];
      await until(async () =>
        (await rig.host.turnkeep.status()).sources.find(({ name }) => name === me.type)?.strangers.includes(sender),
      );
      expect((await turnkeep(rig.host, ['status'])).stdout).toContain(sender);

      (rig.config.sources[me.type].allow as string[]).push(sender);
      rig.saveConfig();
      for (const id of ids) me.server.redeliver(id);
      await stranger.turn(stranger.ask('welcome'));
      expect([stranger.texts(), stranger.find(ids[0])]).toEqual([['welcome'], undefined]);
      expect([...me.server.downloads, ...me.server.reactions]).not.toContain(ids[0]);
    });
  });

  test.concurrent('with an image is one turn with its album, its late caption, or a reply to it', async () => {
    const [red, blue, green] = await Promise.all(['red', 'blue', 'green'].map(picture));
    await rig.each(async (me) => {
      const cue = rig.cue(() => say('two pictures'));
      const album = [me.post({ image: red, album: 'a' }), me.post({ image: blue, album: 'a' })];
      await until(() => me.server.reactions.has(album[1]));
      await me.turn(me.post(cue));
      expect(rig.requests(cue)).toMatchObject([{ texts: [cue], images: [red, blue] }]);
      expect([me.find(album[0]), me.find(album[1]), me.texts()]).toEqual([undefined, undefined, ['two pictures']]);

      const group = me.number;
      const earlier = me.post({ group, image: green, text: 'my screen', from: STRANGER - 1 });
      const about = rig.cue(() => say('green'));
      await me.turn(me.post({ group, mention: true, text: ` ${about}`, replyTo: earlier }));
      expect(rig.requests(about)).toMatchObject([
        { texts: [expect.stringContaining('my screen'), about], images: [green] },
      ]);
    });
  });

  test.concurrent('that cannot be a request is refused with the cause, and holds up nothing', () =>
    rig.each(async (me) => {
      const refused = [me.post({ unreadable: true }), me.post({ text: 'look', image: Buffer.from('not an image') })];
      await me.turn(me.ask('next'));
      await me.hears('I cannot read a');
      await me.hears(/not started.* image 1/i);
      expect(refused.map((id) => me.find(id))).toEqual([undefined, undefined]);
    }),
  );
});

describe('a request that is no longer wanted', () => {
  test.concurrent('recalled while queued never starts, recalled while running is stopped, and the queue goes on', () =>
    rig.each(
      async (me) => {
        const [busy, never] = [rig.cue(hang), rig.cue(() => say('never'))];
        const [running, queued, last] = [me.post(busy), me.post(never), me.ask('third')];
        await until(() => rig.requests(busy).length);
        await me.turn(last, 'queued');
        me.server.remove(queued);
        expect((await me.turn(queued, 'withdrawn', 'deleted')).runs).toEqual([]);
        me.server.remove(running);
        expect((await me.turn(running, 'withdrawn', 'deleted')).runs).toMatchObject([{ outcome: 'stopped' }]);
        await me.turn(last);
        expect([me.texts(), rig.requests(never)]).toEqual([['third'], []]);
      },
      ['lark', 'slack'],
    ),
  );

  test.concurrent(
    'edited while queued does not run, and its sender is told; edited while running is still answered',
    () =>
      rig.each(async (me) => {
        const { open, opened } = latch();
        const [slow, never] = [rig.cue(() => opened.then(() => say('earned'))), rig.cue(() => say('never'))];
        const [running, queued] = [me.post(slow), me.post(never)];
        await until(() => rig.requests(slow).length);
        await me.turn(queued, 'queued');
        for (const id of [running, queued]) await me.edit(id, { text: 'other words' });
        open();
        await me.turn(running);
        await me.turn(queued, 'withdrawn', 'edited');
        await me.hears(/withdrawn: edited[^]*changed after it was sent/);
        expect([me.texts().filter((text) => text === 'earned').length, rig.requests(never)]).toEqual([1, []]);
      }),
  );

  test.concurrent('deleted with no event gets no answer', () =>
    rig.each(async (me) => {
      const cue = rig.cue(() => (me.server.remove(id, { missed: true }), say('too late')));
      const id = me.post(cue);
      await me.turn(id, 'withdrawn', 'deleted');
      expect(me.texts()).toEqual([]);
    }),
  );

  test.concurrent('of a sender who lost access is stopped at once', () =>
    rig.each(async (me) => {
      const cue = rig.cue(hang);
      const id = me.post(cue);
      await until(() => rig.requests(cue).length);
      me.loseAccess();
      await me.turn(id, 'withdrawn', 'forbidden');
      expect(me.texts()).toEqual([]);
    }),
  );
});

describe('commands', () => {
  test.concurrent('/stop ends one turn however often it is delivered, and none of another chat', () =>
    rig.each(async (me) => {
      const other = rig.person(me.type, 60);
      const [first, second] = [rig.cue(hang), rig.cue(hang)];
      const ids = [me.post(first), me.post(second)];
      await until(() => rig.requests(first).length);
      const { turn } = await me.turn(ids[1], 'queued');
      const stop = me.post('/stop');
      await me.turn(ids[0], 'stopped');
      await until(() => rig.requests(second).length);
      me.server.redeliver(stop);
      me.post('/ls');
      const [, handle] = /(#\d+) running/.exec((await me.hears(/running[^]*stopped/)) ?? '')!;
      for (const command of [`/stop ${handle}`, `/stop ${turn}`, '/stop all', '/ls']) other.post(command);
      await other.hears('no turns yet');
      expect(other.texts().filter((text) => text.includes('This chat has no turn "'))).toHaveLength(2);
      expect(me.find(ids[1])?.state).toBe('running');
      me.post(`/stop ${handle}`);
      await me.turn(ids[1], 'stopped');
    }),
  );

  test.concurrent('/help lists them, and a path is a request', () =>
    rig.each(async (me) => {
      me.post('/help');
      const listed = (await me.hears('The commands are')).match(/(?<=^[/!])\w+/gm);
      expect(listed).toEqual([
        'ls',
        'stop',
        'resume',
        'approve',
        'deny',
        'diff',
        'log',
        'merge',
        'discard',
        'resend',
        'new',
        'use',
        'help',
      ]);
      const cue = rig.cue(() => say('a folder'));
      await me.turn(me.post(`/usr/bin ${cue}`));
      expect(rig.requests(cue)).toMatchObject([{ texts: [`/usr/bin ${cue}`] }]);
    }),
  );

  test.concurrent('/use and /new start conversations, once each', () =>
    rig.each(async (me) => {
      const before = me.ask('one');
      me.post('/use nobody');
      const use = me.post('/use reviewer');
      const [second, third] = [me.ask('two'), (me.server.redeliver(use), me.ask('three'))];
      me.post('/new');
      const fourth = me.ask('four');
      const turns = [await me.turn(before), await me.turn(second), await me.turn(third), await me.turn(fourth)];
      expect(turns.map(({ agent }) => agent)).toEqual(['default', 'reviewer', 'reviewer', 'reviewer']);
      expect(turns.map(({ conversation }) => turns.findIndex((turn) => turn.conversation === conversation))).toEqual([
        0, 1, 1, 3,
      ]);
      await me.hears('There is no agent "nobody"');
    }),
  );

  test.concurrent(
    'a hold and the queue behind it each send one notice, and /approve and /deny answer only what was seen',
    () =>
      rig.each(async (me) => {
        const prefix = me.type === 'slack' ? '!' : '/';
        const asks = [
          run('echo yes > approved', { escalate: 'to write' }),
          run('echo no >> approved', { escalate: 'again' }),
          say('finished'),
        ];
        me.post('/use careful');
        const id = me.post(rig.cue(({ step }) => asks[step]));
        const { approval, workspace } = await me.turn(id, 'held', 'approval');
        expect(await me.hears('echo yes')).toContain(`${prefix}approve ${approval!.id}`);
        const behind = me.ask('afterwards');
        await me.hears('which is held');
        const approve = me.post(`${prefix}approve`);
        await me.hears('echo no');
        me.server.redeliver(approve);
        me.post(`${prefix}approve ${approval!.id}`);
        await me.hears('nothing to approve');
        me.post(`${prefix}deny`);
        await me.turn(behind);
        expect(readFileSync(join(workspace, 'approved'), 'utf8')).toBe('yes\n');
        for (const words of ['echo yes', 'echo no', 'which is held', 'finished']) {
          expect(me.texts().filter((text) => text.includes(words))).toHaveLength(1);
        }
      }),
  );
});

// It holds up every turn of the host, so nothing runs beside it.
test('a usage limit sends one notice with the time, costs Lark no call while it lasts, and /resume tries at once', async () => {
  const me = rig.person('lark');
  const plain = me.ask('plain');
  await me.turn(plain);
  expect(me.server.calls.filter((path) => path.includes(plain))).toHaveLength(4);
  const resetsAt = Math.floor(Date.now() / 1000) + 7200;
  rig.host.model.quota = { allowed: false, primary: { usedPercent: 100, resetsAt } };
  const cue = rig.cue(() => (rig.requests(cue).length === 1 ? usageLimit({ resetsAt }) : say('at last')));
  const id = me.post(cue);
  expect(await me.hears('waiting: quota')).toContain(`${new Date(resetsAt * 1000).toISOString().slice(11, 16)} UTC`);
  const callsAbout = () => me.server.calls.filter((path) => path.includes(id)).length;
  const [reads, calls] = [rig.host.model.quotaReads, callsAbout()];
  await until(() => rig.host.model.quotaReads > reads + 1);
  expect(callsAbout()).toBe(calls);
  me.post('/resume and be  brief');
  await me.turn(id);
  rig.host.model.quota = { allowed: true };
  expect(rig.requests(cue)[1].texts).toContainEqual(expect.stringContaining('and be  brief'));
  expect(me.texts().filter((text) => text.includes('waiting'))).toHaveLength(1);
});
