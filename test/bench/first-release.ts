/** This build beside the first release, both on a custom provider and each by its own command. */
import { setTimeout as sleep } from 'node:timers/promises';
import { packageFile } from '../../contract/home';
import { run, say, type TestHost } from '../../testkit';
import { node } from '../support/command';
import { commandOf, FIRST_RELEASE } from '../support/earlier-build';
import { NO_RETRIES, prepareHost } from '../support/host';
import { checkoutAt, partsOf } from './arms';
import { median, pssMiB, type Row, timeMs } from './meters';

interface Build {
  host: TestHost;
  turnkeep(...args: string[]): Promise<unknown>;
}

async function prepare(command: string): Promise<Build> {
  const host = await prepareHost({
    codex: NO_RETRIES,
    script: ({ lastText }) => (lastText === 'Work' ? run('sleep 0.2') : say('OK')),
  });
  host.env.HOME = host.dir;
  checkoutAt(host.workspace('shell'));
  const turnkeep = async (...args: string[]) => {
    const { code, stderr } = await node([command, ...args], host);
    if (code !== 0) throw new Error(stderr);
  };
  await turnkeep('ask', 'Say OK');
  await turnkeep('down');
  return { host, turnkeep };
}

async function idleMiB({ host, turnkeep }: Build) {
  await turnkeep('ask', 'Say OK');
  await sleep(15_000);
  return pssMiB(Object.values(await partsOf(host)));
}

/** The turn runs short commands without end, so the first one that the new host reports shows that it has rejoined. */
async function rejoinMs({ host, turnkeep }: Build, round: number) {
  await turnkeep('up', '--detach');
  const turn = await host.turnkeep.conversation(`rejoin${round}`).send('Work', { workspace: host.workspace('shell') });
  const nextCommand = async () => {
    for await (const { type } of turn.events()) if (type.startsWith('command_')) return;
  };
  await nextCommand();
  await host.kill('host');
  const ms = await timeMs(() => turnkeep('up', '--detach').then(nextCommand));
  await turn.stop();
  return ms;
}

export async function firstRelease(): Promise<Row[]> {
  const builds = [await prepare(packageFile('bin/turnkeep')), await prepare(commandOf(FIRST_RELEASE))];
  /** One build runs at a time, because processes that share a binary share its memory. */
  const row = async (
    measure: string,
    { unit, most, rounds }: { unit: string; most: number; rounds: number },
    take: (build: Build, round: number) => Promise<number>,
  ) => {
    const values = builds.map((): number[] => []);
    for (let round = 0; round < rounds; round++) {
      for (const [index, build] of builds.entries()) {
        values[index].push(await take(build, round));
        await build.turnkeep('down');
      }
    }
    const [now, then] = values.map(median);
    const result = `**${(now / then).toFixed(2)} ×**: ${now.toFixed(0)} ${unit}; commit ${FIRST_RELEASE} ${then.toFixed(0)} ${unit}`;
    return { measure, result, target: `at most ${most} ×`, met: now <= most * then };
  };
  const quicker = { unit: 'ms', most: 0.75, rounds: 5 };
  try {
    return [
      await row('Memory (PSS) of all processes, idle', { unit: 'MiB', most: 0.8, rounds: 1 }, idleMiB),
      await row('`ask` with nothing running', quicker, (build) => timeMs(() => build.turnkeep('ask', 'Say OK'))),
      await row('Rejoin after a kill, from `up` to the next command', quicker, rejoinMs),
    ];
  } finally {
    for (const { host } of builds) await host.close();
  }
}
