import type { z } from 'zod';
import { INLINE_BYTES } from '../../activities/journal/store/blobs';
import { checkText } from '../../contract/jobs/limits';
import { checkName } from '../../contract/names';
import { Refusal } from '../../contract/refusal';
import type { newScheduleSchema } from '../../contract/schedule';

/** A turn's id is the name and the time, and has to fit in 64 characters. */
const MAX_NAME_LENGTH = 40;

export function checkSchedule({
  name,
  cron,
  timeZone,
  text,
  worktree,
  conversation = name,
}: z.output<typeof newScheduleSchema>): void {
  if (checkName('schedule name', name).length > MAX_NAME_LENGTH) {
    throw new Refusal('invalid', `A schedule's name may have up to ${MAX_NAME_LENGTH} characters.`);
  }
  if (worktree && conversation !== name) {
    throw new Refusal('invalid', 'With worktrees, each turn of a schedule has a conversation of its own. Name none.');
  }
  checkText(text, { mayBeBlank: false });
  // The text travels inline, as the input of each workflow.
  if (Buffer.byteLength(text) > INLINE_BYTES) {
    throw new Refusal(
      'invalid',
      "A schedule's text may have up to 64 KiB. Put it in a file in the workspace, and name that file instead.",
    );
  }
  checkCron(cron);
  try {
    new Intl.DateTimeFormat('en', { timeZone });
  } catch {
    throw new Refusal(
      'invalid',
      `${JSON.stringify(timeZone)} is not a time zone. Use a name such as Europe/Berlin, or UTC.`,
    );
  }
}

/** Temporal checks the fields. These are the lines that it would take, and read otherwise than their writer meant. */
function checkCron(cron: string): void {
  if (/^@(hourly|daily|midnight|weekly|monthly|yearly|annually|every )/.test(cron.trim())) return;
  const fields = cron.trim().split(/\s+/);
  // Elsewhere a sixth field is the second, which comes first. To Temporal it is the year, which comes last.
  if (fields.length !== 5) {
    throw new Refusal(
      'invalid',
      `${JSON.stringify(cron)} is not a cron line. Write minute, hour, day, month and weekday, as in "0 7 * * MON-FRI".`,
    );
  }
  const [, , day, , weekday] = fields;
  if ([day, weekday].every((field = '') => !/^[*?]/.test(field))) {
    throw new Refusal(
      'invalid',
      `${JSON.stringify(cron)} names both a day and a weekday. cron runs on either, but Temporal only when both match. Put * for one of them, and add a second schedule if you need both.`,
    );
  }
}
