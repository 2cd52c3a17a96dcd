import type { Item } from '../server/protocol';

/**
 * The items of a rejoined run. They are read back from Codex's disk, which may not have taken all that was heard.
 * Each one goes where it was heard, since an unmarked answer is known by its place. A call that was only heard to start
 * is left out: the rollout file tells what became of it.
 */
export function withHeardItems(readBack: Item[], heard: Item[]): Item[] {
  const places = new Map(readBack.map(({ id }, index) => [id, index]));
  const items = [...readBack];
  let next = items.length;
  for (const item of heard.toReversed()) {
    const place = places.get(item.id);
    if (place !== undefined) next = Math.min(next, place);
    else if (item.status !== 'inProgress') items.splice(next, 0, item);
  }
  return items;
}
