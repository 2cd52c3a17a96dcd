import { parseArgs } from 'node:util';
import type { Part } from '../../testkit';
import setUp from '../support/find-temporal';
import { isInNamespace, nodeInNamespace, whyNoNamespace } from '../support/namespace';
import { chaos } from './chaos';
import { FAULT_KINDS, kindsNamed } from './kinds';

function readOptions() {
  const names = ['seed', 'requests', 'kills', 'faults', 'minutes', 'kinds'];
  const { values } = parseArgs({ options: Object.fromEntries(names.map((name) => [name, { type: 'string' }])) });
  const number = (name: string, otherwise: number) => {
    if (values[name] === undefined) return otherwise;
    if (Number(values[name]) > 0) return Number(values[name]);
    throw new Error(`--${name} takes a number above 0.`);
  };
  const faults = number('faults', values.kinds === undefined ? 0 : 300);
  return {
    seed: number('seed', 1),
    requests: number('requests', faults > 0 ? 0 : 300),
    kills: number('kills', faults > 0 ? 0 : 300),
    faults,
    kinds: values.kinds === undefined ? FAULT_KINDS : kindsNamed(String(values.kinds).split(',')),
    minutes: number('minutes', 45),
  };
}

function runAgainInNamespace() {
  const why = whyNoNamespace();
  if (why !== null) throw new Error(`--faults needs a user and mount namespace, which this machine refuses: ${why}`);
  return nodeInNamespace([...process.execArgv, ...process.argv.slice(1)], 'inherit').code;
}

const counts = (entries: Record<string, number>) =>
  Object.entries(entries)
    .map(([name, count]) => `${count} ${name}`)
    .join(', ') || 'none';

async function main() {
  const options = readOptions();
  if (options.faults > 0 && !isInNamespace) process.exit(await runAgainInNamespace());
  await setUp();
  const began = Date.now();
  const result = await chaos({ ...options, onProgress: console.error });
  const { requests, turns, kills, faults, effects, runs, holds, broken, tolerated } = result;
  const of = (part: Part) => [...kills, ...faults].filter(({ killed }) => killed.includes(part)).length;
  const dealt = options.kinds.map(({ name }) => [name, faults.filter((fault) => fault.name === name).length]);
  const rows = {
    Seed: options.seed,
    Minutes: ((Date.now() - began) / 60_000).toFixed(1),
    Requests: requests,
    'Turns, with those handed on': turns,
    Runs: counts(runs),
    Kills: `${kills.length}, of which ${kills.filter(({ point }) => point).length} at a fault point`,
    'Faults of the machine': faults.length > 0 ? `${faults.length}: ${counts(Object.fromEntries(dealt))}` : 0,
    'Processes killed': counts({ host: of('host'), Codex: of('codex'), Temporal: of('temporal') }),
    '**Lost requests**': broken.lostRequests.length,
    '**Requests that reached a thread twice**': broken.sentTwice.length,
    '**Repeated effects**': `${broken.repeatedEffects.length} of ${effects}`,
    '**Turns stuck without naming the cause**': broken.stuckInSilence.length,
    '**Jobs with a false pass or the wrong changes**': broken.wrongJobs.length,
    Holds: counts(holds),
    '**Holds that were not due**': broken.undueHolds.length,
    'Requests with a file whose answer came as a file': result.inChats.files,
    'Presses that took effect': result.inChats.presses,
    '**Presses that counted twice, never, or for a stranger**': broken.wrongPresses.length,
    '**Duplicate chat replies**': broken.duplicateReplies.length,
    '**Lost chat replies**': broken.lostReplies.length,
    'Effects repeated after a hold had warned that the thread lost lines': tolerated.repeatsAfterAWarning,
    'Requests turned away at first': Object.values(result.refusals).reduce((sum, count) => sum + count, 0),
    'Hosts that ended by themselves': result.hostDeaths,
    'Replies marked `unknown` on Telegram': tolerated.unknownOnTelegram,
    'Handoffs blocked because a fault struck their one repair run': tolerated.handoffsBlockedByAKilledRepair,
    'Handoffs blocked because a newer request came before their repair': tolerated.handoffsBlockedByNewerInput,
  };
  console.log('| Measure | Result |\n|---|---|');
  for (const [name, value] of Object.entries(rows)) console.log(`| ${name} | ${value} |`);
  for (const [name, cases] of Object.entries(broken)) for (const each of cases) console.error(`${name}: ${each}`);
  for (const [words, count] of Object.entries(result.refusals)) console.error(`turnedAway: ${count} times: ${words}`);
  for (const { turn, at, type, data } of result.journals)
    console.error(`journal: ${turn} ${at.slice(11, 23)} ${type} ${JSON.stringify(data).slice(0, 400)}`);
  const fellShort = kills.length < options.kills || faults.length < options.faults || requests < options.requests;
  if (fellShort) console.error('The run ended before it was complete.');
  process.exit(fellShort || Object.values(broken).flat().length > 0 ? 1 : 0);
}

void main();
