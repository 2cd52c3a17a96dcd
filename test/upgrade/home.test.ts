import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { codexProgram } from '../../activities/codex/server/program';
import { parseJson } from '../../contract/json';
import { run, say } from '../../testkit';
import { misfitRecords } from '../support/records';
import { QUICK, Rig } from '../support/rig';
import { until } from '../support/until';
import { RELEASED } from './histories';

/** The archive was made in another folder. A real upgrade moves nothing, so this only stands in for staying put. */
function relocate(rig: Rig, from: string) {
  const columns = {
    conversations: ['workspace', 'rollout'],
    turns: ['workspace'],
    runs: ['dispatch'],
    workspaces: ['path'],
  };
  rig.journal((db) => {
    for (const [table, names] of Object.entries(columns)) {
      for (const name of names)
        db.prepare(`UPDATE ${table} SET ${name} = replace(${name}, ?, ?)`).run(from, rig.host.dir);
    }
  });
}

/** The first homes were saved on a custom provider, and a thread keeps to the one that it began on. */
function moveThreadsToStockProvider({ host }: Rig) {
  const sessions = join(host.codexHome, 'sessions');
  const names = readdirSync(sessions, { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.jsonl'));
  for (const file of names.map((name) => join(sessions, name))) {
    // Of the same length, because the journal has positions in these files.
    writeFileSync(file, readFileSync(file, 'utf8').replace(/(?<="model_provider(_id)?":)"scripted"/g, '"openai"  '));
  }
}

test.each(readdirSync(RELEASED))('a home written by %s opens whole, and its open turns finish', async (release) => {
  let saved;
  const rig = await Rig.start({}, (rig) => {
    execFileSync('tar', ['-xzf', join(RELEASED, release, 'home.tar.gz'), '-C', rig.host.dir, '--no-same-owner']);
    saved = parseJson(readFileSync(join(rig.host.dir, 'saved.json'), 'utf8'));
    relocate(rig, saved.dir);
    moveThreadsToStockProvider(rig);
    rig.model.script = () => say('After the upgrade');
  });
  try {
    const { client, taskQueue } = await rig.temporal();
    expect(saved.turns.map(({ view }) => view.state).sort()).toEqual([
      'completed',
      'completed',
      'held',
      'queued',
      'waiting',
      'waiting',
    ]);
    await rig.turnkeep.turn(saved.turns.find(({ view }) => view.state === 'held').view.turn).resume();

    for (const { view, journal } of saved.turns) {
      const turn = rig.turnkeep.turn(view.turn);
      expect(await turn.result()).toMatchObject({
        detail: null,
        state: 'completed',
        answer: view.answer ?? 'After the upgrade',
      });
      expect((await turn.journal()).slice(0, journal.length)).toMatchObject(journal);
      if (view.state === 'completed') continue;
      // The workflow that the old release started is the one that finished it.
      const { startTime } = await client.workflow.getHandle(`${taskQueue}/${view.turn}`).describe();
      expect(startTime.getTime() - Date.parse(view.createdAt)).toBeLessThan(60_000);
    }
    const firstTexts = rig.model.requests.map(({ texts }) =>
      texts.filter((text) => !text.startsWith('[Turnkeep]')).join(' + '),
    );
    expect(firstTexts.sort()).toEqual(['Held', 'Held + Behind a hold', 'Not yet sent', 'Waiting']);
    expect(rig.model.requests.flatMap(({ images }) => images)).toHaveLength(1);
    expect(rig.journal(misfitRecords)).toEqual([]);
  } finally {
    await rig.close();
  }
});

test('a new host lets an older Codex finish its run, and replaces it once it is idle', async () => {
  const rig = await Rig.start({}, ({ host }) => {
    const older = join(host.dir, 'older-codex');
    writeFileSync(older, `#!/bin/sh\nexec '${codexProgram(null)}' "$@"\n`, { mode: 0o755 });
    host.configure({ timings: QUICK, programs: { codex: older } });
  });
  try {
    const codexPid = async () => (await rig.turnkeep.status()).codex.pid;
    const story = rig.story(
      run('touch began; while [ ! -e go ]; do sleep 0.05; done', { yieldMs: 30_000 }),
      say('Done'),
    );
    const turn = await story.send();
    await story.made('began');
    const older = await codexPid();
    await rig.host.kill('host');
    rig.host.configure({ timings: QUICK });
    await rig.host.up();
    await (await rig.story(say('Beside it')).send()).result();
    expect(await codexPid()).toBe(older);

    story.touch('go');
    expect((await turn.result()).runs).toMatchObject([{ kind: 'first', outcome: 'completed' }]);
    await until(async () => ![older, null].includes(await codexPid()));
    expect((await (await story.send()).result()).state).toBe('completed');
  } finally {
    await rig.close();
  }
});
