/** The sentences with which a refused merge names the flag that overrides it. The console puts a button in their place. */
export const MERGE_ADVICE = {
  unfit: 'To merge it anyway, give --force.',
  held: 'Resume it, or give --force to take its work as it is.',
  unsigned: 'If the host cannot reach your key, give --no-sign.',
} as const;
