import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import sharp from 'sharp';
import { callTool, cutStream, outputItem, patch, run, runScript, say, usageLimit } from '../../testkit';
import { dropCommandItems } from '../itemless';
import { turnkeep } from '../command';
import { reaches, Rig, runsOf } from '../rig';
import { latch, until } from '../until';
import {
  beginStop,
  briefFor,
  CODE_MODE,
  dataOf,
  gapAfter,
  mcpServer,
  PLAIN,
  recordsOf,
  reporting,
  setAgents,
  spoilBlob,
  withBlock,
} from './stage';

const AGENTS = {
  plain: { model: PLAIN, handoffs: ['coder'] },
  coder: { model: CODE_MODE },
  asking: { approvals: 'on-request' },
};
const LEFT = { unfinished: { remaining: 'part two', effectsSettled: true } };
const HALF = reporting('Half done', LEFT);
const PART_ONE = run('echo one >> log; echo first-output; exit 1');
const REST = [run('echo two >> log'), say('All done')];
const UNTIL_RELEASED = 'until [ -e release ]; do sleep 0.05; done';

let rig: Rig;
beforeAll(async () => (rig = await Rig.start({ config: { agents: AGENTS } })));
afterAll(() => rig.close());

/** Held for that cause, with the first answer delivered and no further request to the model. */
async function expectHeld(story, turn, cause, requests = 2) {
  const view = await turn.wait();
  expect(view).toMatchObject({
    state: 'held',
    reason: 'unsettled_effect',
    replies: ['Half done'],
    unfinished: 'part two',
  });
  expect(view.detail).toMatch(cause);
  expect(runsOf(await turn.stop())).toEqual(['first:completed']);
  expect(story.requests).toHaveLength(requests);
}

describe.each(['plain', 'coder'])('with the %s model', (agent) => {
  test('exit 1 gives one remainder, which sees the first output and leaves the earlier records alone', async () => {
    const gap = gapAfter(rig, HALF);
    const story = rig.story(PART_ONE, gap.response, ...REST);
    const turn = await story.send('Do both parts', { agent });
    const before = await gap.meanwhile(turn, () => recordsOf(rig, turn));
    const view = await turn.wait();

    expect(view).toMatchObject({ state: 'completed', replies: ['Half done', 'All done'], unfinished: null });
    expect(runsOf(view)).toEqual(['first:completed', 'remainder:completed']);
    expect(story.lines('log')).toEqual(['one', 'two']);
    expect(story.requests).toHaveLength(4);
    expect(story.requests[2].codeMode).toBe(agent === 'coder');
    expect(story.requests[2].texts).toEqual([
      'Do both parts',
      expect.stringMatching(/^\[Turnkeep\] .*only what is left/),
    ]);
    expect(story.requests[2].toolOutputs).toEqual([expect.stringContaining('first-output')]);
    expect(recordsOf(rig, turn).slice(0, before.length)).toEqual(before);
  });

  test('a silent failure, exit 127, a patch, reasoning, a search and an image view have all settled', async () => {
    const steps = [
      outputItem({
        type: 'reasoning',
        id: 'rs_1',
        summary: [{ type: 'summary_text', text: 'Hm' }],
        encrypted_content: 'x',
      }),
      outputItem({ type: 'web_search_call', id: 'ws_1', status: 'completed', action: { type: 'search', query: 'q' } }),
      run('exit 1'),
      run('exit 127'),
      patch('*** Begin Patch\n*** Add File: added\n+a\n*** End Patch\n'),
      agent === 'coder'
        ? runScript('image(await tools.view_image({path: "a.png"}))')
        : callTool('view_image', { path: 'a.png' }),
    ];
    const story = rig.story(steps, HALF, say('All done'));
    await sharp({ create: { width: 8, height: 8, channels: 3, background: 'red' } }).toFile(
      join(story.workspace, 'a.png'),
    );
    const view = await (await story.send('Go', { agent })).wait();

    expect(view).toMatchObject({ state: 'completed', detail: null, answer: 'All done', changedFiles: ['added'] });
    expect(story.requests[1].rawBody).toContain('data:image/png');
  });

  test('a background command holds it, and so does the inventory that its end changes', async () => {
    const story = rig.story(run(UNTIL_RELEASED, { yieldMs: 250 }), HALF, ...REST);
    const turn = await story.send('Go', { agent });
    expect((await turn.wait()).detail).toContain('still running in the background');

    writeFileSync(join(story.workspace, 'release'), '');
    await until(async () => !(await turn.show()).detail?.includes('in the background'));
    expect(dataOf(rig, turn, 'notice')).toHaveLength(1);
    await expectHeld(story, turn, 'changed since it answered');
  });

  test('a command that left no item holds it', async () => {
    const gap = gapAfter(rig, HALF);
    const story = rig.story(run('echo one >> log; echo permission denied; exit 1'), gap.response, ...REST);
    const turn = await story.send('Go', { agent });
    await gap.meanwhile(turn, () => dropCommandItems(dataOf(rig, turn, 'run_sending')[0].rollout));
    await expectHeld(story, turn, /command "echo one.* has no recorded start and end/);
    expect(story.lines('log')).toEqual(['one']);
  });

  test('exit 124 holds it', async () => {
    const story = rig.story(run('exit 124'), HALF, ...REST);
    await expectHeld(story, await story.send('Go', { agent }), /exit 124.* timed out/);
  });
});

describe('a remainder is held by', () => {
  test.each([
    ['exit 125', run('exit 125'), 'timed out (exit code 125)'],
    ['exit 128', run('exit 128'), 'killed (exit code 128)'],
    ['a command that was killed', run('sh -c "kill -9 \\$\\$"; exit $?'), 'killed (exit code 137)'],
    [
      'a patch that failed halfway',
      patch('*** Begin Patch\n*** Add File: a\n+a\n*** Add File: a/b\n+b\n*** End Patch\n'),
      /file change .*partly done/,
    ],
    [
      'a patch that left no item',
      patch('*** Begin Patch\n*** Update File: absent\n@@\n-a\n+b\n*** End Patch\n'),
      'The file change has no recorded status',
    ],
  ])('%s', async (_, move, cause) => {
    const story = rig.story(move, HALF, ...REST);
    await expectHeld(story, await story.send(), cause);
  });

  test('a step of another kind', async () => {
    const sleep = {
      type: 'function_call',
      call_id: 'call_1',
      namespace: 'clock',
      name: 'sleep',
      arguments: '{"duration_ms":1}',
    };
    const story = rig.story(outputItem(sleep), HALF, ...REST);
    await expectHeld(story, await story.send('Go', { agent: 'coder' }), 'sleep step');
  });

  test('a negative exit code', async () => {
    const story = rig.story(run('true', { workdir: 'absent' }), HALF, ...REST);
    await expectHeld(story, await story.send(), 'exit code -1');
  });

  test('a declined command', async () => {
    const story = rig.story(run('echo one >> log', { escalate: 'Please' }), HALF, ...REST);
    const turn = await story.send('Go', { agent: 'asking' });
    await reaches(turn, 'held', 'approval');
    await turn.deny();
    await reaches(turn, 'held', 'unsettled_effect');
    await expectHeld(story, turn, 'was declined');
    expect(story.lines('log')).toEqual([]);
  });

  test('a script that is still running', async () => {
    const endless = runScript('// @exec: {"yield_time_ms":50}\nawait new Promise((done) => setTimeout(done, 1e6))');
    const story = rig.story(endless, HALF, ...REST);
    await expectHeld(story, await story.send('Go', { agent: 'coder' }), 'in the background');
  });

  test.each([false, undefined])('effectsSettled: %s', async (effectsSettled) => {
    const story = rig.story(reporting('Half done', { unfinished: { remaining: 'part two', effectsSettled } }), ...REST);
    await expectHeld(story, await story.send(), 'did not say that its effects are settled', 1);
  });

  test('two final answers', async () => {
    const phase = 'final_answer';
    const story = rig.story([say('Done', { phase }), say(withBlock('Half done', LEFT), { phase })], ...REST);
    await expectHeld(story, await story.send(), '2 final answers', 1);
  });

  test('an inventory that cannot be read in full', async () => {
    const gap = gapAfter(rig, HALF);
    const story = rig.story(PART_ONE, gap.response, ...REST);
    const turn = await story.send();
    await gap.meanwhile(turn, () => appendFileSync(dataOf(rig, turn, 'run_sending')[0].rollout, '{"type":"new"}\n'));
    await expectHeld(story, turn, 'could not be read in full');
  });

  test('an effect of an earlier run of the turn', async () => {
    const story = rig.story(run('exit 124'), cutStream(), HALF, ...REST);
    const turn = await story.send();
    const view = await reaches(turn, 'held', 'unsettled_effect');
    expect(view.detail).toContain('exit code 124');
    expect((await turn.stop()).runs.map(({ kind }) => kind)).toEqual(['first', 'continue']);
    expect(story.requests).toHaveLength(3);
  });

  test('another Codex process', async () => {
    const story = rig.story(PART_ONE, HALF, ...REST);
    await rig.arm('ended', 'codex');
    const turn = await story.send();
    await until(async () => {
      const { detail, endedAt } = await turn.show();
      return endedAt ?? detail?.includes('Codex process');
    });
    await expectHeld(story, turn, 'The Codex process that ran it is gone');
  });
});

describe('no remainder starts after', () => {
  async function after(act, text = 'Go', agent = 'default') {
    const gap = gapAfter(rig, HALF);
    const story = rig.story(PART_ONE, gap.response, ...REST);
    const turn = await story.send(text, { agent });
    await gap.meanwhile(turn, () => act(turn, story));
    const view = await turn.result();
    expect(runsOf(view)).toEqual(['first:completed']);
    expect(view.unfinished).toBe('part two');
    expect(story.requests).toHaveLength(2);
    expect(story.lines('log')).toEqual(['one']);
    return view;
  }

  test('a stop', async () => {
    expect(await after((turn) => beginStop(rig, turn))).toMatchObject({ state: 'stopped', replies: ['Half done'] });
  });

  test('lost access', async () => {
    setAgents(rig, { ...AGENTS, leaving: {} });
    const view = await after(() => setAgents(rig, AGENTS), 'Go', 'leaving');
    expect(view).toMatchObject({ state: 'withdrawn', reason: 'forbidden' });
  });

  test('a change of the stored request', async () => {
    const view = await after((turn) => spoilBlob(rig, dataOf(rig, turn, 'admitted')[0].text), 'long '.repeat(14_000));
    expect(view).toMatchObject({ state: 'completed', detail: expect.stringContaining('request was changed') });
  });

  test('a later identical request, which is left to do the work', async () => {
    const sent = latch();
    const story = rig.story(PART_ONE, () => sent.opened.then(() => HALF), ...REST);
    const first = await story.send('Do both parts');
    const second = await story.send('Do both parts');
    sent.open();

    const view = await first.wait();
    expect(view).toMatchObject({
      state: 'completed',
      unfinished: 'part two',
      detail: expect.stringContaining('same request'),
    });
    expect(runsOf(view)).toEqual(['first:completed']);
    expect(await second.result()).toMatchObject({ state: 'completed', answer: 'All done' });
    expect(story.requests[3].texts).toEqual(['Do both parts', 'Do both parts']);
    expect(story.lines('log')).toEqual(['one', 'two']);
    expect((await turnkeep(rig.host, ['wait', first.name])).stderr).toContain('same request');
  });
});

test('a different request waits behind the remainder', async () => {
  const sent = latch();
  const story = rig.story(() => sent.opened.then(() => HALF), say('All done'), say('Next done'));
  const first = await story.send('Do both parts');
  const second = await story.send('Something else');
  sent.open();
  expect((await second.result()).answer).toBe('Next done');
  expect((await first.result()).replies).toEqual(['Half done', 'All done']);
});

test('a resume lets a held remainder run, with its note', async () => {
  const story = rig.story(run('exit 124'), HALF, ...REST);
  const turn = await story.send();
  await reaches(turn, 'held', 'unsettled_effect');
  await turn.resume('I checked');
  expect(runsOf(await turn.result())).toEqual(['first:completed', 'remainder:completed']);
  expect(story.requests[2].lastText).toBe('I checked');
  expect(story.lines('log')).toEqual(['two']);
});

test('what a remainder leaves undone is shown, and gets no further run', async () => {
  const story = rig.story(
    HALF,
    reporting('More done', { unfinished: { remaining: 'part three', effectsSettled: true } }),
  );
  const view = await (await story.send()).wait();
  expect(view).toMatchObject({ state: 'completed', answer: 'More done', unfinished: 'part three' });
  expect(story.requests).toHaveLength(2);
});

test('a handoff goes out after the remainder, once, though both answers ask for it', async () => {
  const handoffs = [{ to: 'coder', brief: briefFor('Review') }];
  const story = rig.story(
    reporting('Half done', { ...LEFT, handoffs }),
    reporting('All done', { handoffs }),
    say('Fine'),
  );
  const view = await (await story.send('Go', { agent: 'plain' })).result();
  expect(view.handoffs).toMatchObject([{ state: 'sent' }]);
  expect((await rig.turnkeep.turn(view.handoffs[0].turn).result()).answer).toBe('Fine');
  expect(story.requests.map(({ model }) => model)).toEqual([PLAIN, PLAIN, CODE_MODE]);
});

test('a remainder that meets a usage limit is continued, and not sent again', async () => {
  const limited = () => {
    rig.model.quota = { allowed: false };
    return usageLimit();
  };
  const story = rig.story(HALF, limited, ...REST);
  const turn = await story.send();
  await reaches(turn, 'waiting', 'quota');
  rig.model.quota = { allowed: true };
  expect(runsOf(await turn.result())).toEqual(['first:completed', 'remainder:usage_limit', 'continue:completed']);
  expect(story.requests[3].texts.filter((text) => text.includes('only what is left'))).toHaveLength(1);
  expect(story.lines('log')).toEqual(['two']);
});

test('a restarted host adopts the reservation', async () => {
  const story = rig.story(PART_ONE, () => rig.arm('reserved', 'host').then(() => HALF), ...REST);
  const turn = await story.send();
  await rig.host.exited();
  const before = recordsOf(rig, turn);
  expect(before.at(-1).key).toBe('run/remainder-1');
  await rig.host.up();

  expect(runsOf(await turn.result())).toEqual(['first:completed', 'remainder:completed']);
  expect(dataOf(rig, turn, 'run_reserved').map(({ run }) => run)).toEqual(['first-1', 'remainder-1']);
  expect(dataOf(rig, turn, 'state').map(({ state }) => state)).not.toContain('held');
  expect(recordsOf(rig, turn).slice(0, before.length)).toEqual(before);
  expect(story.lines('log')).toEqual(['one', 'two']);
  expect(story.requests).toHaveLength(4);
});

describe("with an MCP server in Codex's config", () => {
  let notes;
  beforeAll(() => {
    notes = join(rig.host.dir, 'notes');
    appendFileSync(join(rig.host.codexHome, 'config.toml'), `\n${mcpServer('notes', notes)}`);
  });
  const note = (text) => runScript(`text(await tools.mcp__notes__note({text: "${text}"}))`);

  test('a completed call has settled, and is not repeated', async () => {
    const story = rig.story(note('once'), HALF, say('All done'));
    expect(await (await story.send('Go', { agent: 'coder' })).wait()).toMatchObject({
      state: 'completed',
      answer: 'All done',
    });
    expect(readFileSync(notes, 'utf8')).toBe('once\n');
  });

  test('a failed call holds the remainder', async () => {
    const story = rig.story(note('fail'), HALF, ...REST);
    await expectHeld(story, await story.send('Go', { agent: 'coder' }), 'MCP call "notes.note" failed');
  });
});
