import { spawn } from 'node:child_process';
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import sharp from 'sharp';
import { callTool, hang, outputItem, patch, run, runScript, say, usageLimit, useTokens } from '../../../testkit';
import { dropCommandItems } from '../../support/itemless';
import { turnkeep } from '../../support/command';
import { callIn, sleepFor } from '../../support/moves';
import { reaches, Rig, runsOf } from '../../support/rig';
import { latch, until } from '../../support/until';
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
  coder: {},
  asking: { approvals: 'on-request' },
};
const LEFT = { unfinished: { remaining: 'part two', effectsSettled: true } };
const HALF = reporting('Half done', LEFT);
const PART_ONE = run('echo one >> log; echo first-output; exit 1');
const REST = [run('echo two >> log'), say('All done')];
const MISMATCH = '*** Begin Patch\n*** Update File: absent\n@@\n-a\n+b\n*** End Patch\n';
const adding = (file) => `*** Begin Patch\n*** Add File: ${file}\n+a\n*** End Patch\n`;
const NOT_REACHED = runScript('if (Date.now() < 0) await tools.exec_command({ cmd: "rm -r ." }); text("skipped")');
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

/** The turn went on to its remainder by itself. */
async function expectRemainder(turn) {
  const view = await turn.wait();
  expect(view).toMatchObject({ detail: null, state: 'completed', answer: 'All done' });
  expect(runsOf(view)).toEqual(['first:completed', 'remainder:completed']);
  return view;
}

/** The first answer, given once the rollout file has no item of the turn's commands. */
const withoutItems = (turn) => async () => {
  dropCommandItems(dataOf(rig, await turn(), 'run_sending')[0].rollout);
  return HALF;
};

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

  test('a background command is named as the cause after a rejoin too, though the answer is unmarked', async () => {
    // A steer gets to the model only once the new host follows the run. Until then the model patches, since Codex may
    // report a command's end after an answer that comes at once.
    const steered = latch();
    const story = rig.story(run(UNTIL_RELEASED, { yieldMs: 250 }), ({ lastText }) =>
      steered.opened.then(() => (lastText === 'Finish' ? HALF : patch(adding('added')))),
    );
    const turn = await story.send('Go', { agent });
    await story.request(2);
    await rig.restart();
    await turn.steer('Finish');
    steered.open();
    expect((await turn.wait()).detail).toContain('still running in the background');
    await turn.stop();
  });

  test("git's exit 128 has settled", async () => {
    const story = rig.story(run('git -C absent status'), HALF, ...REST);
    await expectRemainder(await story.send('Go', { agent }));
    expect(story.requests[1].toolOutputs[0]).toMatch(/code\W+128/);
  });

  test('patches that were rejected, and then redone, have settled', async () => {
    const outside = patch(adding(join(rig.host.dir, 'outside')));
    const story = rig.story(
      patch(MISMATCH),
      run(`apply_patch <<'EOF'\n${MISMATCH}EOF`),
      outside,
      patch(adding('a')),
      HALF,
      ...REST,
    );
    expect((await expectRemainder(await story.send('Go', { agent }))).changedFiles).toEqual(['a']);
    expect(story.requests[3].toolOutputs).toEqual(
      ['verification failed', 'verification failed', 'patch rejected'].map((words) => expect.stringContaining(words)),
    );
  });

  test('a quick failure that left no item has settled', async () => {
    const story = rig.story(
      run('echo one >> log; echo permission denied; exit 1'),
      withoutItems(() => turn),
      ...REST,
    );
    const turn = story.send('Go', { agent });
    await expectRemainder(await turn);
    expect(story.lines('log')).toEqual(['one', 'two']);
  });

  test('unless its exit code says that it was killed', async () => {
    const story = rig.story(
      run('echo permission denied; exit 137'),
      withoutItems(() => turn),
      ...REST,
    );
    const turn = story.send('Go', { agent });
    await expectHeld(story, await turn, /permission denied.* killed/);
  });

  test('exit 124 holds it', async () => {
    const story = rig.story(run('exit 124'), HALF, ...REST);
    await expectHeld(story, await story.send('Go', { agent }), /exit 124.* timed out/);
  });
});

describe("the default model's ordinary work holds no remainder:", () => {
  const command = (cmd) => `tools.exec_command(${JSON.stringify({ cmd, login: false })})`;

  test.each([
    ['a sleep that has ended', [sleepFor(1)], 'Sleep completed'],
    [
      'an image generation that has ended',
      [runScript('await tools.image_gen__imagegen({ prompt: "A cat" })')],
      'image generation failed',
    ],
    [
      'a web search from a script',
      [runScript('text(await tools.web__run({ search_query: [{ q: "q" }] }))')],
      'Script completed',
    ],
    [
      'a search for a tool',
      [outputItem({ type: 'tool_search_call', call_id: 'call_1', execution: 'client', arguments: { query: 'image' } })],
      'tool_search_output',
    ],
    [
      'a script that threw before its command',
      [runScript(`throw new Error("early"); await ${command('true')}`)],
      'Error: early',
    ],
    [
      'a script that threw on a patch, with more to do',
      [
        runScript(
          `await ${command('true')}; await tools.apply_patch(${JSON.stringify(MISMATCH)}); await ${command('true')}`,
        ),
      ],
      'verification failed',
    ],
    ['a script that does not parse', [runScript(`await ${command('true')} }`)], 'SyntaxError'],
    ['a call in a branch not taken', [NOT_REACHED], 'skipped'],
    ['a call with bad arguments', [runScript('await tools.exec_command({})')], 'missing field'],
    ['a call that the policy refused', [run('true', { escalate: 'Please' })], 'cannot ask for escalated'],
    [
      'a loop that ran three times',
      [runScript(`for (const n of [1, 2, 3]) text(await ${command('exit 2')})`)],
      /(exit_code\W+2.*){3}/,
    ],
    ['a loop that never ran', [runScript(`for (const n of []) await ${command('true')}`)], 'Script completed'],
    [
      'commands side by side',
      [runScript(`text(await Promise.all([${command('true')}, ${command('exit 3')}]))`)],
      /exit_code\W+3/,
    ],
    [
      'a call for a sub-agent, which Turnkeep turns off',
      [callIn('collaboration', 'spawn_agent', { task_name: 'part', message: 'Help' })],
      'unsupported call',
    ],
    ['a compaction', [[run('true'), useTokens(900_000)]], 'Scripted summary'],
  ])('%s', async (_, moves, sign) => {
    const story = rig.story(...moves, HALF, ...REST);
    await expectRemainder(await story.send());
    expect(story.requests[moves.length].rawBody).toMatch(sign);
  });

  test('a command that failed in the background, and was polled to its end', async () => {
    const poll = ({ toolOutputs }) => {
      story.touch('release');
      const session = /session_id\W+(\d+)/.exec(toolOutputs[0])[1];
      return runScript(
        `let last; do last = await tools.write_stdin({ session_id: ${session} }); while (last.session_id); text(last)`,
      );
    };
    const story = rig.story(run(`${UNTIL_RELEASED}; exit 1`, { yieldMs: 250 }), poll, HALF, ...REST);
    await expectRemainder(await story.send());
    expect(story.requests[2].toolOutputs[1]).toMatch(/exit_code\W+1/);
  });

  test('a patch that a person declined', async () => {
    const story = rig.story(patch(adding(join(rig.host.dir, 'outside'))), HALF, ...REST);
    const turn = await story.send('Go', { agent: 'asking' });
    await reaches(turn, 'held', 'approval');
    await turn.deny();
    await story.request(2);
    await until(async () => (await turn.show()).reason !== 'approval');
    await expectRemainder(turn);
  });

  test('only a turn that needs the newer rule has its marker in its history', async () => {
    const hasMarker = async (move) => {
      const { turn } = await expectRemainder(await rig.story(move, HALF, say('All done')).send());
      const { events } = await (await rig.temporal()).handle(turn).fetchHistory();
      return events.some((event) => event.markerRecordedEventAttributes?.markerName === 'core_patch');
    };
    expect([await hasMarker(run('exit 1')), await hasMarker(run('exit 128'))]).toEqual([false, true]);
  });
});

describe('a remainder is held by', () => {
  test.each([
    ['exit 125', run('exit 125'), 'timed out (exit code 125)'],
    ['exit 129', run('exit 129'), 'killed (exit code 129)'],
    ['a command that was killed', run('sh -c "kill -9 \\$\\$"; exit $?'), 'killed (exit code 137)'],
    [
      'a patch that failed halfway',
      patch('*** Begin Patch\n*** Add File: a\n+a\n*** Add File: a/b\n+b\n*** End Patch\n'),
      /file change .*partly done/,
    ],
  ])('%s', async (_, move, cause) => {
    const story = rig.story(move, HALF, ...REST);
    await expectHeld(story, await story.send(), cause);
  });

  test('a command that a script left running as it threw', async () => {
    const leave = `tools.exec_command(${JSON.stringify({ cmd: `sleep 0.5; touch began; ${UNTIL_RELEASED}`, login: false })})`;
    const waitForIt = 'await tools.exec_command({ cmd: "until [ -e began ]; do sleep 0.05; done", login: false })';
    const story = rig.story(runScript(`${leave}; ${waitForIt}; throw new Error("late")`), HALF, ...REST);
    await expectHeld(story, await story.send(), 'in the background');
  });

  test('a process of a call that left no item, which Codex does not list, for as long as it runs', async () => {
    let stray;
    // Codex loses sight of one only by a race, so this stands in for it.
    const answer = ({ threadId }) => {
      const env = { PATH: process.env.PATH, CODEX_THREAD_ID: threadId, CODEX_TOOL_CALL_ID: 'exec-lost' };
      stray = spawn('sleep', ['600'], { env });
      return HALF;
    };
    const turn = await rig.story(NOT_REACHED, answer, ...REST).send();
    expect((await turn.wait().finally(() => stray.kill())).detail).toContain('in the background');
    expect(runsOf(await turn.result())).toEqual(['first:completed', 'remainder:completed']);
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
    const story = rig.story(run('exit 124'), hang(), HALF, ...REST);
    const turn = await story.send();
    await story.request(2);
    await rig.host.kill('codex');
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
