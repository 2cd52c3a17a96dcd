/** Once its rollout file has lost lines, Codex can show a turn as completed and lack its answer. */
import type { Dispatch } from '../../journal/runs/runs';
import { readLoggedTurn } from '../rollout/logged-turn';
import type { RolloutTail } from '../rollout/rollout';
import type { Item } from '../server/protocol';
import { finalAnswers } from './answers';

/** For a completed turn whose file may lack lines. False if its file is whole and shows an end without an answer. */
export async function hasLostItsEnd(
  dispatch: Pick<Dispatch, 'rollout' | 'offset'>,
  { id, items }: { id: string; items: Item[] },
  tail: RolloutTail | null,
): Promise<boolean> {
  const logged = await readLoggedTurn(dispatch, id);
  const answer = finalAnswers(items).at(-1);
  if (logged.isCompleted) return !answer && tail?.unknownLines !== 0;
  // An unmarked message counts as the answer only because nothing follows it, which a cut file does not show.
  return !answer || (!answer.phase && logged.items.some((item) => item.id === answer.id));
}
