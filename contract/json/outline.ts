import { type Cursor, UNIT } from './cursor';
import type { Members } from './members';

/** Members are ordered by their ranks at place 0, those that tie by their ranks at place 1, and so on up to a -1. */
type Rank = (member: number, place: number) => number;

/** Below this, a loop is quicker than a call of `copy`. */
const SHORT_BYTES = 64;

/** Compact JSON and where its members are, which is enough to write it with the keys in another order. */
export class Outline {
  constructor(
    private readonly bytes: Buffer,
    private readonly members: Members,
    private readonly source: Cursor,
  ) {}

  /** With the keys in the order in which they came. */
  asGiven(): string {
    return this.bytes.toString();
  }

  /** What `canonicalJson` gives for the value. Throws a `Refusal` for a repeated key. */
  canonical(): string {
    return this.ordered((member, place) => this.members.keyUnit(member, place));
  }

  /** What `stringifyJson` gives for the value: a JavaScript object lists keys such as "7" first, in rising order. */
  stringified(): string {
    const { members } = this;
    let first = 0;
    while (first < members.count && members.arrayIndex(first) === -1) first++;
    if (first === members.count) return this.asGiven();
    return this.ordered((member, place) => {
      const index = place === 0 ? members.arrayIndex(member) : -1;
      return index === -1 ? 2 ** 32 + member : index;
    });
  }

  private ordered(rank: Rank): string {
    const { bytes, members } = this;
    const out = Buffer.allocUnsafe(bytes.length);
    /** The members of each object that is being written, the innermost last. */
    const open = new Int32Array(members.count);
    const sort = sorter(open, rank, (member) =>
      this.source.repeated(members.keyStart(member, 80), members.source(member)),
    );
    let size = 0;

    const copy = (from: number, to: number): void => {
      if (to - from > SHORT_BYTES) size += bytes.copy(out, size, from, to);
      else for (let at = from; at < to; at++) out[size++] = bytes[at] ?? 0;
    };
    /** `next` is the first member that may lie in the span, and `open` is free from `low` on. */
    const write = (from: number, to: number, next: number, low: number): void => {
      while (next < members.count && members.start(next) < to) {
        copy(from, members.start(next));
        let high = low;
        do {
          open[high++] = next;
          from = members.end(next);
          next = members.after(next);
        } while (bytes[from] === UNIT.comma);
        sort(low, high);
        for (let at = low; at < high; at++) {
          const member = open[at] ?? 0;
          if (at > low) out[size++] = UNIT.comma;
          write(members.start(member), members.end(member), member + 1, high);
        }
      }
      copy(from, to);
    };
    write(0, bytes.length, 0, 0);
    return out.toString();
  }
}

/**
 * Sorts a span of `list` by three-way radix quicksort, which reads a prefix that keys share only once. Its pivots are
 * random, so that no input makes it slow.
 */
function sorter(list: Int32Array, rank: Rank, onTie: (later: number) => never): (low: number, high: number) => void {
  /** Each member's rank at the place in hand, beside it: looking it up for each comparison would miss the cache. */
  const ranks = new Float64Array(list.length);
  const swap = (a: number, b: number): void => {
    const member = list[a] ?? 0;
    const itsRank = ranks[a] ?? 0;
    list[a] = list[b] ?? 0;
    ranks[a] = ranks[b] ?? 0;
    list[b] = member;
    ranks[b] = itsRank;
  };
  const look = (low: number, high: number, place: number): void => {
    if (high - low > 1) for (let at = low; at < high; at++) ranks[at] = rank(list[at] ?? 0, place);
  };
  const sort = (low: number, high: number, place: number): void => {
    while (high - low > 1) {
      const pivot = ranks[low + Math.floor(Math.random() * (high - low))] ?? 0;
      let below = low;
      let above = high;
      for (let at = low; at < above;) {
        const itsRank = ranks[at] ?? 0;
        if (itsRank < pivot) swap(at++, below++);
        else if (itsRank > pivot) swap(at, --above);
        else at++;
      }
      if (pivot === -1 && above - below > 1) onTie(list.subarray(below, above).sort()[1] ?? 0);
      sort(low, below, place);
      sort(above, high, place);
      low = below;
      high = above;
      look(low, high, ++place);
    }
  };
  return (low, high) => {
    look(low, high, 0);
    sort(low, high, 0);
  };
}
