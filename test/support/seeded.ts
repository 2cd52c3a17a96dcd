/** A small repeatable source of choices (Park and Miller's generator). */
export function seeded(seed: number) {
  let state = ((seed * 7919) % 2147483646) + 1;
  const next = () => (state = (state * 48271) % 2147483647) / 2147483647;
  next();
  return { next, pick: <T>(choices: readonly T[]) => choices[Math.floor(next() * choices.length)] };
}
