import type { Facts } from '../../contract/facts';
import type { Step } from '../../contract/steps';

const ONLY_PREPARES: Step['do'][] = [
  'look',
  'read_quota',
  'take',
  'release',
  'refuse_images',
  'snapshot',
  'queue',
  'wait',
  'hold',
];
const ENDED_BY_A_STOP: Step['do'][] = ['run', 'follow', 'run_command', 'follow_command'];

/** Each run, handoff and delivery needs fresh probes. Their results last through the steps that only lead up to it. */
export function keepsProbes(step: Step): boolean {
  return ONLY_PREPARES.includes(step.do);
}

/** Whether news makes it pointless to go on waiting for a step. A host that died will never report on it. */
export function overtakes(step: Step, before: Facts, after: Facts): boolean {
  return after.hostEpoch !== before.hostEpoch || (after.stop !== null && ENDED_BY_A_STOP.includes(step.do));
}
