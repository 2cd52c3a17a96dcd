/** A copy of the schedules' definitions in the home, from which a new Temporal database gets them again. */
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { replaceFile } from '../../activities/os/files';
import { parseOrNull } from '../../activities/os/parse-or-null';
import type { Home } from '../../contract/home';
import { scheduleSchema } from '../../contract/schedule';

const DEFINITION = scheduleSchema
  .pick({ name: true, cron: true, timeZone: true, text: true, conversation: true, agent: true })
  .extend({ paused: z.boolean(), until: z.string().nullish() });
export type Definition = z.infer<typeof DEFINITION>;

const COPY = z.object({
  /** The id of the namespace that had them. Each new database gives its namespace another. */
  namespaceId: z.string(),
  schedules: z.array(DEFINITION),
});
export type ScheduleCopy = z.infer<typeof COPY>;

function scheduleCopyFile(home: Home): string {
  return join(home.dir, 'schedules.json');
}

export function readCopy(home: Home): ScheduleCopy | null {
  const file = scheduleCopyFile(home);
  return existsSync(file) ? parseOrNull(COPY, readFileSync(file, 'utf8')) : null;
}

/** A home that never had a schedule gets no file. */
export function writeCopy(home: Home, given: ScheduleCopy): void {
  const [before, copy] = [readCopy(home), COPY.parse(given)];
  if (before === null ? copy.schedules.length === 0 : JSON.stringify(before) === JSON.stringify(copy)) return;
  replaceFile(scheduleCopyFile(home), `${JSON.stringify(copy, null, 2)}\n`, { flush: true });
}
