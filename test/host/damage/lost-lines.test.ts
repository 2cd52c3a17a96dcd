/** Codex's rollout file loses lines, to a full disk or a power cut. */
import { statSync, truncateSync } from 'node:fs';
import { hang, run, say, usageLimit } from '../../../testkit';
import { testInNamespace } from '../../support/namespace';
import { cutPower, finishPowerCut } from '../../support/power-cut';
import { reaches, Rig, runsOf, type Story } from '../../support/rig';
import { rigOnSmallDisks } from '../../support/small-disk';
import { latch, until } from '../../support/until';
import { briefFor, reporting } from '../follow-through/stage';

const ONCE = run('echo once >> effects');
const LEFT = { unfinished: { remaining: 'Paint it', effectsSettled: true } };
const timesIn = (request, text) => request.texts.filter((each) => each === text).length;
const sizeOf = (story) => statSync(story.rolloutFile).size;

async function afterFirstTurn(rig: Rig, ...responses) {
  const story = rig.story(say('Hello'), ...responses);
  await (await story.send('First')).result();
  await until(() => story.rollout().includes('task_complete'));
  return story;
}

testInNamespace('a full disk starts no run, and one that fills under a run repeats nothing', async () => {
  const { rig, disks } = await rigOnSmallDisks();
  try {
    for (const disk of Object.values(disks)) {
      const story = rig.story(say('Done'));
      disk.fill(20);
      const turn = await story.send();
      expect((await reaches(turn, 'waiting', 'disk')).detail).toContain(disk.folder);
      expect(story.requests).toEqual([]);
      disk.free();
      expect(runsOf(await turn.result())).toEqual(['first:completed']);
    }

    const makeRoom = disks.codex.useUpInodes();
    const crowded = await rig.story(say('Done')).send();
    expect((await reaches(crowded, 'waiting', 'disk')).detail).toContain('no inodes left');
    makeRoom();
    expect(runsOf(await crowded.result())).toEqual(['first:completed']);

    // Nothing is left of the run, not even a torn line, as on a disk that copies on write.
    const story = await afterFirstTurn(rig, () => (disks.codex.fill(), ONCE), hang(), say('Found'), say('Done'));
    const before = sizeOf(story);
    const turn = await story.send();
    await story.request(3);
    await rig.host.kill('host', 'codex');
    truncateSync(story.rolloutFile, before);
    disks.codex.free();
    await rig.host.up();
    await reaches(turn, 'held', 'unknown_effect');
    await turn.resume();
    expect((await turn.result()).answer).toBe('Done');
    expect([story.lines('effects'), timesIn(story.requests.at(-1), 'Do the work')]).toEqual([['once'], 1]);
  } finally {
    await rig.close();
  }
});

testInNamespace('after a power cut the model has each request and steer once, and what is gone is said', async () => {
  const rig = await Rig.start();
  try {
    const untilSteered = ({ lastText }) => (lastText === 'Steer' ? hang() : run('sleep 0.1'));
    const cuts = {
      'before the run': (_, before) => before,
      'within the request': (text) => text.indexOf('Do the work') + 5,
      'just after the request': (text) => text.indexOf('\n', text.indexOf('Do the work')) + 1,
      'just after the steer': (text) => text.indexOf('\n', text.indexOf('"Steer"')) + 1,
      'before the earlier turn': (text) => text.indexOf('\n') + 1,
    };
    const cases = [];
    for (const [name, cutAt] of Object.entries(cuts)) {
      const story = await afterFirstTurn(rig, untilSteered);
      const before = sizeOf(story);
      const turn = await story.send();
      await story.request(2);
      await turn.steer('Steer');
      await until(() => story.requests.at(-1).lastText === 'Steer');
      cases.push({ name, story, turn, at: () => cutAt(Buffer.from(story.rollout()).toString('latin1'), before) });
    }
    // This run ended in good order, and its lines are lost while the turn waits.
    const waiting = await afterFirstTurn(rig, ONCE, usageLimit({ resetsAt: Math.floor(Date.now() / 1000) + 86_400 }));
    const waitingSize = sizeOf(waiting);
    rig.model.quota = { allowed: false };
    const waited = await waiting.send();
    await reaches(waited, 'waiting', 'quota');

    await cutPower(rig.host);
    for (const { story, at } of cases) truncateSync(story.rolloutFile, at());
    truncateSync(waiting.rolloutFile, waitingSize);
    for (const { story } of [...cases, { story: waiting }]) story.responses = [say('Done')];
    rig.model.quota = { allowed: true };
    await rig.host.up();

    for (const { name, story, turn } of [...cases, { name: 'waiting', story: waiting, turn: waited }]) {
      await reaches(turn, 'held', 'unknown_effect');
      await turn.resume();
      const { notes } = await turn.result();
      const times = ['First', 'Do the work', 'Steer'].map((text) => timesIn(story.requests.at(-1), text));
      const hasVanished = name === 'before the earlier turn';
      expect([name, ...times]).toEqual([name, hasVanished ? 0 : 1, 1, story === waiting ? 0 : 1]);
      expect([name, notes.some(({ text }) => text.includes('vanished'))]).toEqual([name, hasVanished]);
      expect(await rig.turnkeep.list({ conversation: story.name })).toHaveLength(2);
    }
    expect(waiting.requests.at(-1).texts.join()).toContain('echo once >> effects');
  } finally {
    await rig.close();
  }
});

testInNamespace('a run whose answer a second power cut took is not taken for a silent one', async () => {
  const rig = await Rig.start();
  try {
    const hostIsGone = latch();
    const cases = [];
    // How many lines the first cut takes decides how much of the next run Codex's database has.
    for (const count of [1, 2, 3, 4]) {
      const gone = Array.from({ length: count }, () => say('Gone'));
      const story = await afterFirstTurn(rig, gone, ONCE, () => hostIsGone.opened.then(() => say('Done')));
      cases.push({ story, size: sizeOf(story) });
      await (await story.send('Second')).result();
    }
    await cutPower(rig.host);
    for (const { story, size } of cases) truncateSync(story.rolloutFile, size);
    await rig.host.up();

    for (const each of cases) {
      each.turn = await each.story.send();
      await each.story.request(4);
    }
    await rig.host.kill('host');
    hostIsGone.open();
    for (const { story } of cases) await until(() => story.rollout().split('"task_complete"').length === 3);
    await finishPowerCut(rig.host);
    for (const { story, size } of cases) truncateSync(story.rolloutFile, size);
    await rig.host.up();

    for (const { story, turn } of cases) {
      const state = await until(async () => /held|completed/.exec((await turn.show()).state)?.[0]);
      if (state === 'held') await turn.resume();
      expect([(await turn.result()).answer, story.lines('effects')]).toEqual(['Done', ['once']]);
    }
  } finally {
    await rig.close();
  }
});

testInNamespace('a run that ended without an answer is not held for a reboot that lost nothing', async () => {
  const rig = await Rig.start();
  try {
    const hostIsGone = latch();
    const story = rig.story(ONCE, () => hostIsGone.opened.then(() => say('Part', { phase: 'partial_answer' })));
    const turn = await story.send();
    await story.request(2);
    await rig.host.kill('host');
    hostIsGone.open();
    await until(() => story.rollout().includes('task_complete'));
    await finishPowerCut(rig.host);
    await rig.host.up();

    await until(async () => /held|completed/.test((await turn.show()).state));
    expect(runsOf(await turn.show())).toEqual(['first:completed']);
  } finally {
    await rig.close();
  }
});

testInNamespace('a power cut loses no remainder, fix, repair or later answer', async () => {
  const rig = await Rig.start({ config: { agents: { default: { handoffs: ['reviewer'] }, reviewer: {} } } });
  try {
    const cuts: [Story, number][] = [];
    const unfinished = rig.story(reporting('Half', LEFT));
    unfinished.responses.push(hang(), say('Found'), say('Done'));
    const failing = rig.story(say('Claim'));
    failing.responses.push(hang(), say('Found'), run('touch fixed'), say('Done'));
    const tasks = [
      { story: unfinished, turn: await unfinished.send(), note: 'Paint it' },
      { story: failing, turn: await failing.send('Fix', { until: 'ls fixed' }), note: 'The work is not done' },
    ];
    for (const { story, note } of tasks) {
      await until(() => story.requests.length === 2 && story.rollout().split('task_started').at(-1).includes(note));
      cuts.push([story, Buffer.from(story.rollout()).lastIndexOf('task_started')]);
    }

    // Codex's index of this thread will skip as many bytes as the file loses.
    const long = await afterFirstTurn(
      rig,
      say('word '.repeat(10_000)),
      run('echo late; exit 3'),
      reporting('Half', LEFT),
      say('Late answer'),
    );
    cuts.push([long, sizeOf(long)]);
    await (await long.send()).result();

    const sloppy = await afterFirstTurn(rig);
    const mended = { to: 'reviewer', brief: briefFor('Review', sloppy.name) };
    sloppy.responses.push(reporting('Built', { handoffs: [{ to: 'reviewer', brief: sloppy.name }] }));
    sloppy.responses.push(reporting('', { handoffs: [mended] }), say('Reviewed'));
    cuts.push([sloppy, 0]);
    await rig.arm('ended', 'codex', 'temporal', 'host');
    const handing = await sloppy.send();
    await rig.host.exited();
    await finishPowerCut(rig.host);
    for (const [story, at] of cuts)
      truncateSync(story.rolloutFile, Buffer.from(story.rollout()).lastIndexOf('\n', at) + 1);
    await rig.host.up();

    expect((await handing.result()).handoffs).toMatchObject([{ state: 'sent' }]);
    for (const { story, turn, note } of tasks) {
      await reaches(turn, 'held', 'unknown_effect');
      await turn.resume();
      expect((await turn.result()).answer).toBe('Done');
      const notes = story.requests.at(-1).texts.filter((text) => text.includes(note));
      expect([runsOf(await turn.show()).at(-1), notes.length]).toEqual(['continue:completed', 1]);
    }
    await until(async () => (await rig.turnkeep.list({ states: ['queued', 'running'] })).length === 0);

    await rig.arm('before-ending', 'host');
    const late = await long.send('Once more');
    await rig.host.exited();
    await rig.host.up();
    const view = await late.result();
    expect([view.replies, runsOf(view)]).toEqual([
      ['Half', 'Late answer'],
      ['first:completed', 'remainder:completed'],
    ]);
  } finally {
    await rig.close();
  }
});

/** Longer than what the last block of the rollout file still takes. */
const LONG_ANSWER = 'Done.'.repeat(2000);

testInNamespace('an answer that a full disk did not take is delivered by a host that rejoined the run', async () => {
  const { rig, disks } = await rigOnSmallDisks();
  try {
    // A steer gets to the model only once the new host follows the run.
    const story = rig.story(({ lastText }) =>
      lastText === 'Finish' ? (disks.codex.fill(), say(LONG_ANSWER)) : run('sleep 0.1'),
    );
    const turn = await story.send();
    await story.request(1);
    await rig.restart();
    await turn.steer('Finish');
    const view = await turn.result();
    expect([runsOf(view), view.answer]).toEqual([['first:completed'], LONG_ANSWER]);
    expect(story.rollout()).not.toContain(LONG_ANSWER);
  } finally {
    disks.codex.free();
    await rig.close();
  }
});

testInNamespace('an answer that a full disk did not take, with the host away, is not called silence', async () => {
  const { rig, disks } = await rigOnSmallDisks();
  try {
    const answer = latch();
    const story = rig.story(ONCE, () => answer.opened.then(() => say(LONG_ANSWER)), say('Found'));
    const turn = await story.send();
    await story.request(2);
    await rig.host.kill('host');
    disks.codex.fill();
    answer.open();
    await rig.host.up();
    await until(async () => (await turn.show()).runs[0].outcome);
    disks.codex.free();
    const view = await until(async () => {
      const view = await turn.show();
      return (view.state === 'held' || view.endedAt) && view;
    });
    // The second is right where the host was back before Codex had the answer.
    expect(['unknown_effect', LONG_ANSWER]).toContain(view.reason ?? view.answer);
    expect(story.lines('effects')).toEqual(['once']);
  } finally {
    disks.codex.free();
    await rig.close();
  }
});
