/** Stands in for `@temporalio/activity`. */
let current: { cancelled: Promise<never>; heartbeat(): void };

export const Context = { current: () => current };

/** An activity reads its context as it is called. */
export function callActivity<T>(cancelled: Promise<never>, call: () => T) {
  current = { cancelled, heartbeat: () => undefined };
  return call();
}
