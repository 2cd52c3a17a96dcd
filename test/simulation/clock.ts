/** The simulation's only sources of time and chance, so that a seed always tells the same story. */
export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export class Dice {
  constructor(private state: number) {}

  /** From 0 up to 1: a counter, scrambled by MurmurHash3's finalizer. */
  next() {
    let bits = (this.state = (this.state + 0x9e3779b9) | 0);
    bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  }

  chance = (odds = 0) => this.next() < odds;
  between = (low: number, high: number) => low + Math.floor(this.next() * (high - low + 1));
  pick = <T>(items: readonly T[]) => items[this.between(0, items.length - 1)];
}

export class Clock {
  readonly start = Date.UTC(2030, 0, 1);
  now = this.start;
  private agenda: { at: number; act: () => void }[] = [];

  get nextAt() {
    return this.agenda[0]?.at ?? Infinity;
  }

  /** Returns a way to call it off. */
  after(ms: number, act: () => void) {
    const entry = { at: this.now + ms, act };
    this.agenda.splice(this.agenda.findLastIndex(({ at }) => at <= entry.at) + 1, 0, entry);
    return () => void (this.agenda = this.agenda.filter((other) => other !== entry));
  }

  sleep = (ms: number) => new Promise<void>((resolve) => this.after(ms, resolve));

  /** Puts the time and `setTimeout` on this clock. Intervals only poll, and never fire. Returns the way back. */
  install() {
    const { setTimeout, clearTimeout, setInterval, clearInterval } = globalThis;
    const steady = performance.now;
    performance.now = () => this.now;
    const { now } = Date;
    Date.now = () => this.now;
    Object.assign(globalThis, {
      setTimeout: (act: () => void, ms: number) => {
        const timer = { callOff: this.after(ms, act), unref: () => timer };
        return timer;
      },
      setInterval: () => ({ unref: () => undefined }),
      clearInterval: () => undefined,
      clearTimeout: (timer?: { callOff?: () => void }) => timer?.callOff?.(),
    });
    return () => {
      Date.now = now;
      performance.now = steady;
      Object.assign(globalThis, { setTimeout, clearTimeout, setInterval, clearInterval });
    };
  }

  tick() {
    const { at, act } = this.agenda.shift();
    this.now = at;
    act();
  }
}
