import {
  answered,
  block,
  end,
  gate,
  HOUR,
  hold,
  look,
  lost,
  NOW,
  ran,
  resumed,
  run,
  table,
  TAKE,
  times,
  TURN,
  wait,
} from './situations';

const unfinished = (report = {}, answer = {}, kind = 'first') =>
  answered(kind, { unfinished: { effectsSettled: true, inventory: 'digest', ...report }, ...answer });
const command = (exitCode) => ({
  type: 'commandExecution',
  status: 'failed',
  exitCode,
  startedAtMs: 1,
  completedAtMs: 2,
  hasOutput: true,
  label: 'make',
});
const inventory = (more = {}) => ({
  seen: { inventory: { digest: 'digest', effects: [command(1)], background: 0, ...more } },
});
const unsettled = (why) => hold('unsettled_effect', why);
const handoff = (index, more = {}) => ({
  index,
  to: `agent${index}`,
  state: 'pending',
  wellFormed: true,
  allowed: true,
  ...more,
});
const handOff = (index, repaired = false) => ({ do: 'hand_off', index, repaired });

table('unfinished work', { past: [unfinished()], ...inventory() }, [
  ['gets a remainder after exit 1', {}, run('remainder', { n: 1, says: 'remainder' })],
  ['after the first reply has gone out', { outbox: [{ key: 'reply/1', kind: 'reply' }] }, { do: 'deliver' }],
  ['and before any handoff', { handoffs: [handoff(0)] }, run('remainder')],
  ['needs the inventory read again', { seen: { inventory: undefined } }, look('inventory')],
  ['is held by an unsettled effect', inventory({ effects: [command(1), command(137)] }), unsettled('137')],
  ['by a background command', inventory({ background: 1 }), unsettled('background')],
  ['by an inventory that changed', inventory({ digest: 'other' }), unsettled('changed')],
  ['or cannot be read now', { seen: { inventory: null } }, unsettled('could not be read')],
  ['or could not be then', { past: [unfinished({ inventory: null })] }, unsettled('could not be read')],
  ["by the agent's own doubt", { past: [unfinished({ effectsSettled: false })] }, unsettled('did not say')],
  ['by two final answers', { past: [unfinished({}, { finalAnswers: 2 })] }, unsettled('2 final')],
  ['by none', { past: [unfinished({}, { finalAnswers: 0 })] }, unsettled('0 final')],
  ['by another Codex process', { codex: 'new' }, unsettled('process')],
  ['goes on by itself once the cause is gone', { state: 'held', reason: 'unsettled_effect', cleared: false }, TAKE],
  [
    'or after a resume',
    { past: [unfinished({ effectsSettled: false }), resumed('unsettled_effect')] },
    run('remainder'),
  ],
  ['but not a resume of a wait', { past: [unfinished({ effectsSettled: false }), resumed('quota')] }, unsettled()],
  ['is left to a later identical request', { laterIdenticalRequest: true }, end('completed', 'superseded')],
  ['is left after an edit', { edited: true }, end('completed', 'edited')],
  [
    'gets only one remainder',
    { past: [unfinished(), unfinished({}, {}, 'remainder')] },
    end('completed', 'unfinished'),
  ],
  [
    'also by way of a continue',
    { past: [unfinished(), ran('remainder', 'crashed'), unfinished({}, {}, 'continue')] },
    end('completed', 'unfinished'),
  ],
  ['which is continued if cut short', { past: [unfinished(), ran('remainder', 'crashed')] }, run('continue')],
  ['and adopted if it never began', { past: [unfinished(), lost('remainder')] }, run('remainder', { n: 1 })],
  ['though not for ever', { past: [unfinished(), lost('remainder', 5)] }, hold('retries_exhausted')],
]);

table('handoffs', { past: [answered()], placed: false, handoffs: [handoff(0), handoff(1)] }, [
  ['do not keep the conversation waiting', { placed: true }, { do: 'release' }],
  ['go in order', {}, handOff(0)],
  [
    'tell the audience of one that was blocked',
    { handoffs: [handoff(0, { state: 'blocked' })] },
    end('completed', 'handoff_blocked'),
  ],
  ['once each', { handoffs: [handoff(0, { state: 'sent' }), handoff(1)] }, handOff(1)],
  ['past one that is blocked', { handoffs: [handoff(0, { state: 'blocked' }), handoff(1)] }, handOff(1)],
  ['and the sender does not wait for them', { handoffs: [handoff(0, { state: 'sent' })] }, end('completed')],
  ['need the config', { handoffs: [handoff(0, { allowed: false })] }, block('may not')],
  ['go three levels deep', { lineage: { depth: 2, handedOn: 2 } }, handOff(0)],
  ['not four', { lineage: { depth: 3, handedOn: 3 } }, block('3 levels')],
  ['number 32', { lineage: { depth: 0, handedOn: 31 } }, handOff(0)],
  ['not 33', { lineage: { depth: 0, handedOn: 32 } }, block('32')],
  ['need the source to be asked', { source: null }, look('source')],
  ['and reached', { source: 'unreachable' }, wait('source')],
  ['do not go after an edit', { edited: true }, end('completed', 'edited')],
  [
    'in a refused block leave the answer standing',
    { handoffs: [], past: [answered('first', { reportProblem: 'not JSON' })] },
    end('completed', 'report_refused', 'not JSON'),
  ],
]);

const malformed = { past: [answered()], placed: false, handoffs: [handoff(0, { wellFormed: false }), handoff(1)] };
const readBack = (more = {}) => ({
  seen: { original: { onRecord: true, endedNormally: true, sameProse: true, sameBriefs: true, ...more } },
});

table('the original of a malformed brief', malformed, [
  ['needs a current source', { source: null }, look('source')],
  ['is read back', {}, look('original')],
  ['and kept', readBack(), { do: 'keep_original' }],
  ['not if its run is not on record', readBack({ onRecord: false }), block('cannot be found')],
  ['or ended abnormally', readBack({ endedNormally: false }), block('normally')],
  ['or its prose differs', readBack({ sameProse: false }), block('delivered')],
  ['or its briefs do', readBack({ sameBriefs: false }), block('disagree')],
  [
    'that cannot be written leaves the answer standing',
    { original: { kept: false, errorType: 'ENOSPC' } },
    end('completed', 'original_not_kept', 'ENOSPC'),
  ],
]);

const good = (index, more = {}) => ({ to: `agent${index}`, wellFormed: true, contextIsOriginal: true, ...more });
const repaired = (more = {}) => ({
  past: [
    answered(),
    ran('repair', 'completed', { repair: { toolSteps: 0, problem: null, handoffs: [good(0), good(1)], ...more } }),
  ],
});
const reading = (allowed, at) => ({ at, result: 'read', account: 'a', allowed, windows: [] });
const quota = (latest, more = {}) => ({
  gates: { quota: gate({ recorded: reading(false, NOW - HOUR), sawBlocked: true, readings: 2, latest, ...more }) },
});
const limited = [answered(), ran('repair', 'usage_limit')];
const FAILED = { at: NOW, result: 'failed' };

table('a repair', { ...malformed, original: { kept: true } }, [
  ['runs from the record alone', {}, run('repair', { n: 1, says: 'repair' })],
  [
    'not for a recipient that is not allowed',
    { handoffs: [handoff(0, { wellFormed: false, allowed: false })] },
    block('may not'),
  ],
  ['not after newer input', { inputAfterAnswer: true }, block('newer input')],
  ['not after an edit', { edited: true }, end('completed', 'edited')],
  [
    'not as run 51',
    { past: [...times(49, ran('continue', 'crashed', { progress: true })), answered('continue')] },
    block('50'),
  ],
  ['hands off what it returns', repaired(), handOff(0, true)],
  ['after asking the source again', { ...repaired(), source: null }, look('source')],
  ['is refused for a tool step', repaired({ toolSteps: 1 }), block('tool')],
  ['for unknown tool steps', repaired({ toolSteps: null }), block('tool')],
  ['for a bad block', repaired({ problem: 'unknown field' }), block('unknown field')],
  ['for another recipient', repaired({ handoffs: [good(0), good(2)] }), block('recipients')],
  ['for another order', repaired({ handoffs: [good(1), good(0)] }), block('order')],
  ['for one less', repaired({ handoffs: [good(0)] }), block('recipients')],
  ['for one more', repaired({ handoffs: [good(0), good(1), good(1)] }), block('recipients')],
  ['for another context', repaired({ handoffs: [good(0), good(1, { contextIsOriginal: false })] }), block('context')],
  [
    'for a brief that is malformed too',
    repaired({ handoffs: [good(0, { wellFormed: false }), good(1)] }),
    block('malformed brief too'),
  ],
  ['has one try', { past: [answered(), ran('repair', 'crashed')] }, block('crashed')],
  [
    'which a usage limit does not spend',
    { past: limited, ...quota(reading(true, NOW), { scout: TURN }) },
    run('repair', { n: 2 }),
  ],
  ['waits for quota', { past: limited, ...quota(reading(false, NOW)) }, wait('quota')],
  ['never starts on an unknown reading', { past: limited, ...quota(FAILED) }, wait('quota')],
  ['not even after a resume', { past: [...limited, resumed('quota')], ...quota(FAILED) }, wait('quota')],
  [
    'which does force a try on a known one',
    { past: [...limited, resumed('quota')], ...quota(reading(false, NOW)) },
    TAKE,
  ],
  [
    'is blocked where no reading is possible',
    { past: limited, ...quota({ at: NOW, result: 'impossible' }, { resetAt: NOW - 1 }) },
    block('usage limit'),
  ],
]);
