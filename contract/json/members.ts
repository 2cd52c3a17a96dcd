import { isDigit, UNIT } from './cursor';

const [START, END, AFTER, KEY, SOURCE, FIELDS] = [0, 1, 2, 3, 4, 5];
/** `"":` */
const FEWEST_BYTES = 3;
const LAST_ARRAY_INDEX = 2 ** 32 - 2;

/** Every `"key":value` of a compact text, numbered in the order in which they begin. There can be millions. */
export class Members {
  count = 0;
  private readonly fields: Int32Array;
  /** The keys, one after the other. */
  private readonly units: Uint16Array;
  private unitCount = 0;

  constructor(maxBytes: number) {
    this.fields = new Int32Array(FIELDS * (Math.ceil(maxBytes / FEWEST_BYTES) + 1));
    this.units = new Uint16Array(maxBytes);
  }

  /** `start` is its place in the compact text, and `source` in the text as it was given. */
  open(start: number, source: number): number {
    const at = FIELDS * this.count;
    this.fields[at + START] = start;
    this.fields[at + SOURCE] = source;
    this.fields[at + KEY] = this.unitCount;
    return this.count++;
  }

  addToKey(unit: number): void {
    this.units[this.unitCount++] = unit;
  }

  close(member: number, end: number): void {
    this.fields[FIELDS * member + END] = end;
    this.fields[FIELDS * member + AFTER] = this.count;
  }

  start(member: number): number {
    return this.field(member, START);
  }

  end(member: number): number {
    return this.field(member, END);
  }

  source(member: number): number {
    return this.field(member, SOURCE);
  }

  /** The first member past those inside this one. */
  after(member: number): number {
    return this.field(member, AFTER);
  }

  /** -1 past the key's end. */
  keyUnit(member: number, place: number): number {
    const at = this.field(member, KEY) + place;
    return at < this.keyEnd(member) ? (this.units[at] ?? -1) : -1;
  }

  keyStart(member: number, most: number): string {
    return String.fromCharCode(...this.units.subarray(this.field(member, KEY), this.keyEnd(member)).subarray(0, most));
  }

  /** The key as a number, if JavaScript takes it for an array's index. Otherwise -1. */
  arrayIndex(member: number): number {
    let index = -1;
    for (let place = 0, unit; (unit = this.keyUnit(member, place)) !== -1; place++) {
      if (!isDigit(unit) || index === 0) return -1;
      index = 10 * Math.max(index, 0) + unit - UNIT.zero;
      if (index > LAST_ARRAY_INDEX) return -1;
    }
    return index;
  }

  private keyEnd(member: number): number {
    return member + 1 < this.count ? this.field(member + 1, KEY) : this.unitCount;
  }

  private field(member: number, field: number): number {
    return this.fields[FIELDS * member + field] ?? 0;
  }
}
