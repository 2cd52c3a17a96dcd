import { z } from 'zod';
import { shortened } from '../../../../contract/shortened';
import type { StoredPart } from '../../../journal/replies/parts';
import { resumesOf } from '../../../journal/runs/resumes';
import { sentRuns } from '../../../journal/runs/runs';
import type { Journal } from '../../../journal/store/journal';
import type { StoredTurn } from '../../../journal/store/turns';
import { digestOf } from '../service';

const LABEL_LENGTH = 60;

/** A stored format. `value` is the approval's id, the pause, or the answer. */
const buttonSchema = z.object({
  label: z.string(),
  does: z.enum(['approve', 'deny', 'stop', 'resume', 'answer']),
  turn: z.string(),
  value: z.string(),
});
export type Button = z.infer<typeof buttonSchema>;

export function button(label: string, does: Button['does'], { name }: StoredTurn, value = ''): Button {
  return { label: shortened(label, LABEL_LENGTH).replace(/\s+/g, ' '), does, turn: name, value };
}

export function buttonsOf({ buttons }: StoredPart): Button[] {
  return buttonSchema.array().parse(JSON.parse(buttons ?? '[]'));
}

/** All that the service gets and sends back. The hash tells it from a part of a journal that was restored since. */
export function dataOf({ seq, owner, key, buttons }: StoredPart, index: number): string {
  return `${seq}.${index}.${digestOf(owner, key, buttons).slice(0, 16)}`;
}

/** Tells one hold from the next. A wait has one notice however often it returns, so it is the same each time. */
export function pauseOf(journal: Journal, { name, state, reason }: StoredTurn): string {
  const occasion = state === 'held' ? [sentRuns(journal, name).length, resumesOf(journal, name).length] : [];
  return [state, reason, ...occasion].join('/');
}
