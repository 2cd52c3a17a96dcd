import { testInNamespace } from '../support/namespace';
import { chaos } from './chaos';
import { KINDS } from './jobs';
import { FAULT_KINDS } from './kinds';

/** A long freeze takes a minute. `test/host/damage/temporal-faults.test.ts` has one. */
const kinds = FAULT_KINDS.filter(({ family }) => family !== 'long-freeze');

testInNamespace(
  'a short chaos run, with each kind of fault, breaks no promise',
  async () => {
    const { kills, faults, effects, runs, broken } = await chaos({
      seed: 1,
      requests: KINDS.length,
      kills: 4,
      faults: kinds.length,
      kinds,
      minutes: 5,
    });
    expect([kills.length >= 4, new Set(faults.map(({ name }) => name)).size]).toEqual([true, kinds.length]);
    expect([effects > 0, runs.fix > 0]).toEqual([true, true]);
    expect(Object.values(broken).flat()).toEqual([]);
  },
  480_000,
);
