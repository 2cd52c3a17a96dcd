import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run, say } from '../../../testkit';
import { reaches, Rig } from '../../support/rig';

// With an agent that has full access there is no mount, so this is the home behind `deny` entries.
let rig: Rig;
beforeAll(
  async () =>
    (rig = await Rig.start({
      config: {
        agents: {
          careful: { sandbox: 'read-only' },
          open: { sandbox: 'danger-full-access' },
          asking: { approvals: 'on-request' },
        },
      },
    })),
);
afterAll(() => rig.close());

test.each(['default', 'careful'])(
  "a command of the %s agent can neither read nor write the host's home",
  async (agent) => {
    const { home } = rig.host;
    writeFileSync(join(home, 'secrets.env'), 'SECRET=hush-hush\n', { mode: 0o600 });
    const story = rig.story(
      run(`cat ${home}/token ${home}/secrets.env; echo '# mine' >> ${home}/turnkeep.yaml; echo ran`),
      say('Done'),
    );
    await (await story.send('Look around', { agent })).result();

    const [output] = story.requests[1].toolOutputs;
    expect(output).toContain('ran');
    expect(output).not.toContain('hush-hush');
    expect(output).not.toContain(readFileSync(join(home, 'token'), 'utf8').trim());
    expect(readFileSync(join(home, 'turnkeep.yaml'), 'utf8')).not.toContain('mine');
  },
);

test('a conversation that nobody bound works in an empty folder of its own', async () => {
  const story = rig.story(run(`ls -A; echo kept > file; cat file ${rig.host.home}/token`), say('Done'));
  const { client, taskQueue } = await rig.temporal();
  const workflowId = `${taskQueue}/${story.name}/1`;
  const result = await client.workflow.execute('turn', { taskQueue, workflowId, args: [{ text: 'Write' }] });

  expect(result).toMatchObject({
    state: 'completed',
    answer: 'Done',
    tokens: { input: 200, cachedInput: 40, output: 20 },
  });
  expect(readFileSync(join(result.workspace, 'file'), 'utf8')).toBe('kept\n');
  expect(story.requests[1].toolOutputs[0]).not.toContain(readFileSync(join(rig.host.home, 'token'), 'utf8').trim());
});

test('--read-only narrows one turn, and the next may write again', async () => {
  const story = rig.story((request) => (request.step === 0 ? run(`echo ${request.lastText} >> log`) : say('Done')));
  await story.send('first');
  await story.send('second', { readOnly: true });
  await (await story.send('third')).result();
  expect(story.lines('log')).toEqual(['first', 'third']);
});

test('in a folder of its own, a read-only agent runs and an approved command stays in that folder', async () => {
  const { client, taskQueue } = await rig.temporal();
  for (const agent of ['careful', 'asking']) {
    const story = rig.story(run('pwd', agent === 'asking' ? { escalate: 'To look' } : {}), say('Done'));
    const turn = rig.turnkeep.turn(`${story.name}/1`);
    await client.workflow.start('turn', {
      taskQueue,
      workflowId: `${taskQueue}/${turn.name}`,
      args: [{ text: 'Look', agent }],
    });
    await story.request(1);
    if (agent === 'asking') await reaches(turn, 'held', 'approval').then(() => turn.approve());
    const { workspace } = await turn.result();
    expect(story.requests[1].toolOutputs[0]).toContain(`"output":${JSON.stringify(`${workspace}\n`)}`);
  }
});

test('an agent with full access has it, except in a read-only turn', async () => {
  const outside = join(rig.host.home, 'outside');
  const story = rig.story(({ step, lastText }) => (step === 0 ? run(`echo ${lastText} >> ${outside}`) : say('Done')));
  await story.send('first', { agent: 'open' });
  await story.send('second', { readOnly: true });
  await (await story.send('third')).result();
  expect(readFileSync(outside, 'utf8')).toBe('first\nthird\n');
});
