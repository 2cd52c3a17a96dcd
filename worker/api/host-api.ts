import { randomUUID } from 'node:crypto';
import { requireSettingsOf } from '../../activities/journal/requests/admission';
import { answerApproval } from '../../activities/journal/runs/approvals';
import { resume, stop } from '../../activities/journal/runs/controls';
import type { Journal } from '../../activities/journal/store/journal';
import { resend } from '../../activities/journal/replies/parts';
import { journalReader } from '../../activities/journal/reading/reader';
import { steer } from '../../activities/journal/requests/steers';
import { stopAll } from '../../activities/journal/runs/stop-all';
import type { UiUrlOf } from '../../activities/journal/reading/view';
import { getTurn, newestTurnSeq } from '../../activities/journal/store/turns';
import type { Threads } from '../../activities/review/threads';
import type { Sources } from '../../activities/sources/source';
import type { HostApi, Problem } from '../../contract/host-api';
import type { Intake } from './intake';
import { withStall } from './stalled';
import type { HostSettings } from '../../activities/journal/host-settings';

interface Dependencies extends Pick<HostApi, 'status' | 'down' | 'subscribe'> {
  journal: Journal;
  settings: () => HostSettings;
  intake: Intake;
  sources: Sources;
  threads: Pick<Threads, 'endLeftBy' | 'endLeftUpTo'>;
  uiUrlOf: UiUrlOf;
  stall: () => Problem | null;
}

/** Each call writes the journal first. The workflow hears of it afterwards, so nothing depends on Temporal being up. */
export function createHostApi({
  journal,
  settings,
  intake,
  sources,
  threads,
  uiUrlOf,
  stall,
  ...rest
}: Dependencies): HostApi {
  const reader = withStall(journalReader(journal, settings, uiUrlOf), stall);
  return {
    ...reader,
    ...rest,
    async send(request) {
      const { turn, created, openedConversation } = await intake(request);
      const agent = openedConversation ? requireSettingsOf(journal, settings(), turn) : null;
      const opened = agent && {
        model: agent.model,
        sandbox: agent.sandbox,
        network: agent.network,
        ...(agent.hosts && { hosts: agent.hosts }),
        approvals: agent.approvals,
      };
      return { view: reader.show(turn.name), created, opened };
    },
    async stop(turn) {
      stop(journal, turn);
      if (getTurn(journal, turn).endedAt !== null) await threads.endLeftBy([turn]);
      return reader.show(turn);
    },
    async stopAll() {
      const newest = newestTurnSeq(journal);
      const names = await stopAll(journal, settings);
      await threads.endLeftUpTo(newest);
      return names.map((name) => reader.show(name));
    },
    steer(turn, text, id = randomUUID().slice(0, 8)) {
      const next = steer(journal, settings(), turn, id, text);
      return { view: reader.show(turn), next };
    },
    resume(turn, text) {
      resume(journal, settings(), turn, randomUUID().slice(0, 8), text);
      return reader.show(turn);
    },
    resend(turn, key) {
      resend(journal, turn, key);
      for (const source of Object.values(sources)) source.resend?.();
      return reader.show(turn);
    },
    answerApproval(turn, approved, id, note) {
      answerApproval(journal, settings(), turn, approved, id, (approval) => {
        if (note !== undefined) steer(journal, settings(), turn, `note-${approval}`, note);
      });
      return reader.show(turn);
    },
  };
}
