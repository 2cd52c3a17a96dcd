import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { callTool, run, say } from '../../testkit';
import { arm } from '../support/faults';
import { sleepFor } from '../support/moves';
import { repositoryAt } from '../support/repository';
import { runsOf } from '../support/rig';
import { latch, until } from '../support/until';
import { git } from '../support/user';
import { HostRig, type Person } from './host-rig';
import { CHAT_TYPES, type ChatType } from './servers';

let rig: HostRig;
const repositories = {} as Record<ChatType, string>;
const CHECK = 'test -f installed && test -f fixed.txt';

beforeAll(async () => {
  // A turn here is too short for the default's status message.
  rig = await HostRig.start({ progress: '1s' });
  const repos = {};
  for (const type of CHAT_TYPES) {
    repositories[type] = repositoryAt(rig.host.workspace(type), { '.gitignore': 'installed\n' });
    repos[repositories[type]] = { setup: 'touch installed', until: CHECK };
    rig.config.agents[type] = { workspace: repositories[type] };
    Object.assign(rig.config.sources[type], { agent: type, worktree: true, merge: type !== 'slack' });
  }
  Object.assign(rig.config, { repos });
  rig.saveConfig();
});
afterAll(() => rig.close());

const fileIn = (me: Person, name: string) =>
  until(() => me.replies().find(({ file }) => file?.name.startsWith(name))?.file).then(({ bytes }) => String(bytes));

async function press(me: Person, label: string) {
  const reply = await until(() => me.replies().findLast(({ buttons }) => buttons.some((each) => each.label === label)));
  me.server.press(
    reply,
    reply.buttons.find((each) => each.label === label)!,
    me.number,
  );
}

test('a job from a chat reads its file, passes its check in a worktree, and is merged where the source allows it', () =>
  rig.each(async (me) => {
    const repository = repositories[me.type];
    const cue = rig.cue(({ texts, step }) => {
      if (step > 0) return me.hears('Ran: ').then(() => say('Fixed'));
      return run(`cp ${/^- (\S+) \(/m.exec(texts.join('\n'))![1]} fixed.txt`);
    });
    const id = me.post({ text: cue, file: { name: 'the fix.txt', bytes: Buffer.from(`for ${me.type}\n`) } });
    expect(await me.turn(id)).toMatchObject({ check: { state: 'passed' }, changedFiles: ['fixed.txt'] });
    const answer = await me.hears('Fixed');
    expect(answer).toContain(`Check passed: ${CHECK}\n1 file changed, +1 −0`);
    expect([answer.includes('merge'), git(repository, 'status', '--short')]).toEqual([me.type !== 'slack', '']);
    await me.hears('completed after');
    expect(me.replies().flatMap(({ earlier }) => earlier)).toContainEqual(
      expect.stringContaining(`Check not passed yet: ${CHECK}`),
    );

    me.post('/diff');
    expect(await fileIn(me, 'changes')).toContain(`+for ${me.type}`);
    me.post('/log');
    expect(await fileIn(me, 'log')).toMatch(/setup, exited, exit 0[^]*cp [^]*check, exited, exit 0/);
    me.post('/merge');
    if (me.type === 'slack') {
      me.post('/discard');
      await me.hears(/may not discard/);
      return expect([await me.hears('may not merge'), existsSync(join(repository, 'fixed.txt'))]).toEqual([
        expect.any(String),
        false,
      ]);
    }
    await me.hears('Merged into main');
    expect(readFileSync(join(repository, 'fixed.txt'), 'utf8')).toBe(`for ${me.type}\n`);
  }));

test('a merge that was written before the work ended is refused, and a kill in a merge lands it once', async () => {
  const me = rig.person('lark');
  const commits = () => Number(git(repositories.lark, 'rev-list', '--count', 'main'));
  const before = commits();
  const { workspace } = await me.turn(
    me.post(rig.cue(({ step }) => (step ? say('More') : run('echo more >> fixed.txt')))),
  );
  me.server.clockOffsetMs = -60_000;
  me.post('/merge');
  me.server.clockOffsetMs = 0;
  await me.hears('ended after you wrote that');
  expect(commits()).toBe(before);

  await arm(rig.host, 'merge-landed', 'host');
  me.post('/merge');
  await rig.host.exited();
  await rig.up();
  await me.hears('main already has all of this work');
  me.post('/discard');
  await me.hears('Discarded');
  expect([commits(), existsSync(workspace)]).toEqual([before + 1, false]);
});

describe('with an agent that has no repository', () => {
  test("buttons answer Codex's question and its approval", () =>
    rig.each(async (me) => {
      const cue = rig.cue(({ step, lastText }) => {
        if (lastText === 'SQLite')
          return step ? say('Done with SQLite') : run('echo yes >> approved', { escalate: 'to write' });
        const questions = [{ title: 'Which database?', options: ['Postgres', 'SQLite'] }];
        return step ? sleepFor(60_000) : callTool('request_user_input_async', { questions });
      });
      me.post('/use careful');
      const id = me.post(cue);
      await me.hears('YOUR ANSWER');
      await press(me, 'SQLite');
      await press(me, 'Approve');
      const turn = await me.turn(id);
      expect(runsOf(turn)).toEqual(['first:question', 'continue:completed']);
      expect(readFileSync(join(turn.workspace, 'approved'), 'utf8')).toBe('yes\n');
    }));

  test('a reply steers a run that asked and works on, and a turn without a word gets one', () =>
    rig.each(
      async (me) => {
        const { open, opened } = latch();
        const cue = rig.cue(({ step, lastText }) => {
          if (lastText === 'tabs') return say('Used tabs');
          return step
            ? opened.then(() => run('true'))
            : callTool('send_message_to_user_async', { message: 'Tabs or spaces?' });
        });
        me.post('/use default');
        const id = me.post(cue);
        const question = await until(() => me.replies().find(({ text }) => text === 'Tabs or spaces?'));
        me.post({ text: 'tabs', replyTo: question.id });
        await until(() =>
          rig.journal.prepare("SELECT 1 FROM steers WHERE state = 'offered' AND turn = ?").get(me.find(id)!.name),
        );
        open();
        expect((await me.turn(id)).replies).toEqual(['Used tabs']);

        await me.turn(me.ask(''));
        expect(await me.hears('without a word')).toContain('log');
      },
      ['slack'],
    ));
});
