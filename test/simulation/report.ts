/** What a native turn of the model of Codex leaves to be read. */
import type { SentRun } from '../../activities/journal/runs/runs';
import type { RunFailure, RunReport, Speech } from '../../activities/runs/run-report';
import type { Native } from './codex';
import type { World } from './world';

export function speechOf(native: Native | undefined): Speech {
  const { answer = null, asked = null } = native ?? {};
  return {
    answer: answer?.text ?? null,
    finalAnswers: answer ? 1 : 0,
    earlier: asked ? [{ id: 'asked', text: asked, isQuestion: true, isPart: false }] : [],
    openQuestion: asked,
    awaitsReplyTo: asked,
  };
}

function endOf({ outcome, limit }: Native): RunReport['end'] {
  if (outcome === 'completed') return outcome;
  if (outcome === 'crashed' || outcome === 'interrupted') return null;
  const ending: RunFailure['ending'] =
    outcome === 'own_failure'
      ? { outcome: 'provider', providerWasUp: true, error: 'As simulated.' }
      : { outcome, error: 'As simulated.' };
  return { ending, resetAt: outcome === 'usage_limit' && limit.tellsReset ? limit.resetAt : null };
}

/** `native` is undefined for a run that never reached Codex. */
export function reportOf({ dice, odds, codex }: World, native: Native | undefined, { dispatch }: SentRun): RunReport {
  const vanished = !native || native.outcome === 'crashed';
  const readable = !(vanished && (dispatch.boot !== String(codex.boot) || dice.chance(odds.evidenceUnreadable)));
  const lines = native?.thread.messages.filter(({ run }) => run === native.id) ?? [];
  const endedCalls = lines.filter(({ says }) => says === 'call').length;
  return {
    nativeId: native?.id ?? null,
    end: native ? endOf(native) : null,
    evidence: {
      trace: lines.length > 0 ? true : readable ? false : null,
      output: lines.some(({ says }) => says === 'output'),
      progress: endedCalls > 0,
      endedCalls,
      mayLackLines: !readable,
      openCalls: readable ? Number(native?.callOpen ?? 0) : null,
      background: 0,
    },
    speech: speechOf(native),
    toolSteps: native?.endedCalls ?? 0,
    tokens: { input: 0, cachedInput: 0, output: 0 },
    files: [],
    commands: [],
    clientIds: native?.tookInput ? [native.clientId] : [],
    usedTools: false,
    leftScripts: false,
  };
}
