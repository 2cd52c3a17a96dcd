/** The actions that more than one screen has. */
import type { Sent } from '../../../contract/host-api';
import type { TurnSummary } from '../../../contract/console';
import { toast } from '../parts/toast';
import { sendOnce } from './action';
import { refresh } from './queries';
import { post } from './request';

interface FollowUp {
  conversation: string;
  text: string;
  /** A turn does not inherit the check of the one before it. */
  until: string | false | undefined;
}

export function followUp(draft: string, request: FollowUp, images: File[] = []): Promise<Sent> {
  return sendOnce(draft, [request, images.map(markOf)], (id) => post('/v1/turns', { ...request, id }, images));
}

export function steer(draft: string, turn: string, text: string): Promise<unknown> {
  return sendOnce(draft, [turn, text], (id) => post(`/v1/turns/${turn}/steer`, { text, id }));
}

export function markOf({ name, size, lastModified }: File): string {
  return `${name} ${size} ${lastModified}`;
}

export async function markReviewed(summaries: TurnSummary[]): Promise<void> {
  const turns = summaries.map(({ turn }) => turn);
  await post('/v1/reviewed', { turns });
  toast('Marked as reviewed', () => post('/v1/reviewed', { turns, reviewed: false }).then(() => refresh('turns')));
}
