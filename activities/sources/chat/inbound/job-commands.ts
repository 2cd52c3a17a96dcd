/** The commands that read a conversation's work, or land it. They take time, and run outside any transaction. */
import { Refusal } from '../../../../contract/refusal';
import type { Merged } from '../../../../contract/jobs/review';
import { turnsOfConversation } from '../../../journal/review/reviews';
import type { StoredTurn } from '../../../journal/store/turns';
import { listed } from '../../../workspaces/listed';
import type { Jobs } from '../jobs';
import { settingsOfSource } from '../origin';
import { logText } from '../outbound/log-text';
import { literal } from '../outbound/markup/blocks';
import { handleOf } from '../outbound/notices';
import { MAX_SENT_FILE_BYTES, type Outgoing } from '../outbound/outgoing';
import { changesInWords } from '../outbound/results';
import { TIME_SLACK_MS } from './questions';
import { type CommandScope, named, only, REACHABLE_FINISHED } from './targets';

const NAMES = ['diff', 'log', 'merge', 'discard'] as const;
export type JobCommandName = (typeof NAMES)[number];

export function isJobCommand(name: string): name is JobCommandName {
  return NAMES.some((each) => each === name);
}

/** Safe to repeat: a second merge finds nothing to add, and a second discard nothing to remove. */
export async function runJobCommand(
  scope: CommandScope,
  jobs: Jobs,
  name: JobCommandName,
  rest: string,
): Promise<Outgoing> {
  const { journal, settings, inbox, channels, to, prefix } = scope;
  const say = (text: string): Outgoing => ({ blocks: [literal(text)] });
  const turns = inbox.turnsOf(to.chat, REACHABLE_FINISHED);
  const word = rest.trim();
  const here = channels.conversationAt(to, settings).name;
  const begun = turnsOfConversation(journal, here).filter(({ startedAt }) => startedAt !== null);
  const turn = word
    ? named(scope, turns, word)
    : only(scope, name === 'diff' || name === 'log' ? 'show' : name, begun.slice(-1));
  const { conversation } = turn;

  if (name === 'log')
    return fileOf(`log-${turn.seq}.txt`, await collect(logText(journal, turn.name), `log ${turn.name}`));
  if (name === 'diff') {
    const subject = { conversation, turn: word ? turn.name : undefined };
    const diff = await collect(jobs.diff(subject), `diff ${subject.turn ?? conversation}`);
    return diff.length > 0 ? fileOf(`changes-${turn.seq}.diff`, diff) : say('Nothing has been changed.');
  }

  if (!settingsOfSource(settings, inbox.source).merge) {
    const cure = `Set \`merge: true\` for this source, or on the host: turnkeep ${name} ${conversation}`;
    throw new Refusal('conflict', `This chat may not ${name}. ${cure}`);
  }
  // A message that was long on its way must not decide on work that its sender never saw.
  const isUnseen = ({ endedAt }: StoredTurn): boolean => (endedAt ?? 0) > scope.sentAtMs + TIME_SLACK_MS;
  const unseen = turnsOfConversation(journal, conversation).find((each) => each.stop === null && isUnseen(each));
  if (unseen)
    throw new Refusal(
      'conflict',
      `${handleOf(unseen)} ended after you wrote that. Nothing was changed. If you still mean it: ${prefix}${name}`,
    );
  try {
    if (name === 'merge') return say(mergedWords(await jobs.merge(conversation)));
    const { snapshot, kept } = await jobs.discard(conversation);
    return say(
      ['Discarded.', snapshot && `The commit ${snapshot.slice(0, 12)} keeps its files.`, kept]
        .filter(Boolean)
        .join(' '),
    );
  } catch (error) {
    if (!(error instanceof Refusal) || !error.message.includes(' --')) throw error;
    throw new Refusal(error.code, `${error.message} Flags work only on the host: turnkeep ${name} ${conversation}`);
  }
}

function fileOf(name: string, bytes: Buffer): Outgoing {
  return { blocks: [], file: { name, bytes } };
}

async function collect(pieces: AsyncIterable<Buffer> | Iterable<Buffer>, command: string): Promise<Buffer> {
  const all: Buffer[] = [];
  let bytes = 0;
  for await (const piece of pieces) {
    bytes += piece.length;
    if (bytes > MAX_SENT_FILE_BYTES)
      throw new Refusal('invalid', `That is over 20 MiB. On the host: turnkeep ${command}`);
    all.push(piece);
  }
  return Buffer.concat(all);
}

function mergedWords({ outcome, conversation, into, commit, changes, conflicts, warnings }: Merged): string {
  const words = {
    merged: `Merged into ${into} as ${commit?.slice(0, 12) ?? ''}${changes ? `: ${changesInWords(changes)}` : ''}.`,
    unchanged: `${into} already has all of this work.`,
    conflict: `Nothing was merged: it conflicts with ${into} in ${listed(conflicts)}. On the host: turnkeep merge ${conversation} --resolve`,
  };
  return [words[outcome], ...warnings].join('\n');
}
