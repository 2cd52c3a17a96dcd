/** The upgrade as a user makes it: the first release's host is at work, and today's takes its place. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run, say, usageLimit } from '../../testkit';
import { node, turnkeep } from '../support/command';
import { commandOf, FIRST_RELEASE, isInHistory } from '../support/earlier-build';
import { NO_RETRIES, prepareHost } from '../support/host';
import { repositoryAt } from '../support/repository';
import { QUICK, runsOf } from '../support/rig';
import { until } from '../support/until';

const WAITS = 'echo once >> effects; until [ -e go ]; do sleep 0.05; done';

const testWithHistory = isInHistory(FIRST_RELEASE) ? test : test.skip;
if (testWithHistory === test.skip)
  process.stderr.write(`SKIPPED the take-over from commit ${FIRST_RELEASE}, which this clone does not have.\n`);

testWithHistory(
  'a live run, a hold, a wait, a worktree and a schedule all go on',
  async () => {
    const command = commandOf(FIRST_RELEASE);
    const host = await prepareHost({ codex: NO_RETRIES, config: { timings: QUICK } });
    const old = async (...args: string[]) => {
      const { stdout, stderr } = await node([command, ...args, '--json'], host);
      if (stdout === '') throw new Error(stderr);
      return JSON.parse(stdout);
    };
    const send = (name: string, ...flags: string[]) =>
      old('send', '-c', name, '--id', '1', '--cd', host.workspace(name), ...flags, name);
    const effects = (name: string) =>
      readFileSync(join(host.workspace(name), 'effects'), { encoding: 'utf8', flag: 'a+' });
    const reaches = (name: string, state: string) =>
      until(async () => (await old('show', `${name}/1`)).state === state);
    const resetsAt = Math.floor(Date.now() / 1000) + 86_400;
    host.model.script = ({ lastText, step }) => {
      if (lastText === 'waiting' && !host.model.quota.allowed) return usageLimit({ resetsAt });
      if (step === 0 && lastText === 'job') return run('echo two >> a.txt');
      return step === 0 && ['held', 'live'].includes(lastText) ? run(WAITS, { yieldMs: 100_000 }) : say('Done');
    };
    try {
      const repository = repositoryAt(host.workspace('job'));
      await send('job', '--worktree');
      await old('wait', 'job/1');
      await old('schedule', 'add', 'yearly', '--cron', '0 0 29 2 *', 'Tidy up');
      await send('held');
      await until(() => effects('held'));
      await host.kill('codex');
      await reaches('held', 'held');
      await send('live');
      await until(() => effects('live'));
      host.model.quota = { allowed: false, primary: { usedPercent: 100, resetsAt } };
      await send('waiting');
      await reaches('waiting', 'waiting');
      const before = await old('ls');
      const journals = await Promise.all(before.map(({ turn }) => host.turnkeep.turn(turn).journal()));
      expect((await turnkeep(host, ['ls'])).stdout).toMatch(/held\/1 +held/);

      await host.kill('host');
      await host.up();
      const states = (views) => views.map(({ turn, state, reason }) => [turn, state, reason]);
      expect(states(await host.turnkeep.list())).toEqual(states(before));
      host.model.quota = { allowed: true };
      writeFileSync(join(host.workspace('live'), 'go'), '');
      for (const name of ['waiting', 'held']) await host.turnkeep.turn(`${name}/1`).resume();
      for (const [index, { turn }] of before.entries()) {
        expect(await host.turnkeep.turn(turn).result()).toMatchObject({ state: 'completed', answer: 'Done' });
        expect((await host.turnkeep.turn(turn).journal()).slice(0, journals[index].length)).toMatchObject(
          journals[index],
        );
      }
      expect(runsOf(await host.turnkeep.turn('live/1').show())).toEqual(['first:completed']);
      expect([effects('live'), effects('held')]).toEqual(['once\n', 'once\n']);
      expect(await host.turnkeep.schedules.list()).toMatchObject([{ name: 'yearly', text: 'Tidy up' }]);
      // That release did not record which branch a worktree came from.
      expect(await turnkeep(host, ['merge', 'job', '--into', 'main'])).toMatchObject({ code: 0 });
      expect(readFileSync(join(repository, 'a.txt'), 'utf8')).toBe('one\ntwo\n');
    } finally {
      await host.close();
    }
  },
  240_000,
);
