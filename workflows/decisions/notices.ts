import type { Facts } from '../../contract/facts';
import type { Notice, Pause } from '../../contract/steps';
import { FAILED_READINGS_SHOWN } from './quota';

/** One notice for each kind of wait, however often it returns, and one for each hold. */
export function noticeOf(pause: Pause, { turn, gates, runs, resumes }: Facts): Notice | null {
  if (pause.do === 'queue') return pause.hold === null ? null : { key: 'behind_hold', repeat: true };
  if (pause.reason === 'quota' && (gates.quota?.failedReadings ?? 0) >= FAILED_READINGS_SHOWN) {
    return { key: 'quota/unreadable', repeat: false };
  }
  if (pause.do === 'wait') return pause.reason === 'source' ? null : { key: pause.reason, repeat: false };
  const shared = pause.reason === 'login' ? gates.login : pause.reason === 'usage_limit' ? gates.quota : null;
  const occasion = pause.reason === 'approval' ? pause.why : `${runs.length}.${resumes.length}`;
  const key = pause.reason === 'images_unsupported' ? pause.reason : `${pause.reason}/${occasion ?? ''}`;
  return { key, repeat: shared !== null && shared.failedTurn !== turn };
}
