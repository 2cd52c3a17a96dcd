import type { z } from 'zod';

/** For the files that Codex writes, which may be torn or of a shape that is new to us. */
export function parseOrNull<T>(schema: z.ZodType<T>, text: string): T | null {
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    return null;
  }
}
