import { cpus, totalmem } from 'node:os';
import findTemporal from '../support/find-temporal';
import { bigJournal } from './big-journal';
import { consolePage } from './console';
import { approval, stopAll } from './crowds';
import { firstRelease } from './first-release';
import { longThreads, reportBlock, waiting } from './growth';
import { largeAnswers } from './large-answers';
import { largeJson } from './large-json';
import { changingTurn, firstTurn, memory, throughput, warmTurn, wholeProcess } from './peers';
import { profile } from './profile';
import { stop } from './reactions';

const PARTS = {
  warmTurn,
  firstTurn,
  changingTurn,
  throughput,
  memory,
  wholeProcess,
  stop,
  firstRelease,
  largeAnswers,
  waiting,
  longThreads,
  bigJournal,
  reportBlock,
  largeJson,
  stopAll,
  approval,
  console: consolePage,
  profile,
};

async function main() {
  const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
  const unknown = names.find((name) => !Object.hasOwn(PARTS, name));
  if (unknown) throw new Error(`There is no part ${unknown}. The parts are: ${Object.keys(PARTS).join(', ')}.`);
  // Every arm gets the same bare environment: extra certificates, for one, slow down each Codex and each Node.
  await findTemporal();
  for (const name of Object.keys(process.env)) if (name !== 'PATH') delete process.env[name];
  console.log(
    `${cpus().length} cores (${cpus()[0].model}), ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.versions.node}\n`,
  );
  console.log('| Measure | Result | Target | Met |\n|---|---|---|---|');
  for (const name of names) {
    for (const { measure, result, target, met } of await PARTS[name]())
      console.log(`| ${measure} | ${result} | ${target} | ${met === null ? '' : met ? 'yes' : '**no**'} |`);
  }
}

void main();
