/** What the Temporal UI shows of a turn, for a reader who does not have our code at hand. */
import { defineSearchAttributeKey } from '@temporalio/common';
import { setCurrentDetails, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import type { ActivityResult } from '../contract/facts';
import { isFinal } from '../contract/states';
import {
  asMarkdownText,
  CHECK_ATTRIBUTE,
  SEARCH_ATTRIBUTES,
  SEARCHED_FIELDS,
  workflowPath,
} from '../contract/temporal';
import type { CarriedView } from '../contract/turn';

export function tell({ view, searchable, searchableByCheck }: ActivityResult): void {
  setCurrentDetails(details(view));
  if (!searchable) return;
  const { typedSearchAttributes } = workflowInfo();
  const values: [string, string | null][] = SEARCHED_FIELDS.map((field) => [SEARCH_ATTRIBUTES[field], view[field]]);
  // No earlier history has this flag, so each replays as it was without `patched()`.
  if (searchableByCheck) values.push([CHECK_ATTRIBUTE, view.check?.state ?? null]);
  const changed = values
    .map(([name, value]) => ({ key: defineSearchAttributeKey(name, 'KEYWORD'), value }))
    .filter(({ key, value }) => (typedSearchAttributes.get(key) ?? null) !== value);
  if (changed.length > 0) upsertSearchAttributes(changed);
}

function link(turn: string): string {
  const { namespace, taskQueue } = workflowInfo();
  return `[${asMarkdownText(turn)}](${workflowPath(namespace, `${taskQueue}/${turn}`)})`;
}

function details(view: CarriedView): string {
  return [
    `**${view.state}**${view.reason ? `: ${asMarkdownText(view.reason)}` : ''}`,
    view.detail && asMarkdownText(view.detail),
    view.check &&
      `Check: ${asMarkdownText(view.check.command.slice(0, 200))} (${view.check.state}, rounds: ${view.check.rounds})`,
    view.blockedBy && `Behind ${link(view.blockedBy)}`,
    view.expectedResetAt && `Expected reset: ${view.expectedResetAt}`,
    !isFinal(view.state) && view.nextCheckAt && `Next check: ${view.nextCheckAt}`,
    view.next && `What you can do: ${asMarkdownText(view.next.replaceAll('`', ''))}`,
    view.parent && `Handed on by ${link(view.parent)}`,
    ...view.handoffs.map(({ to, state, turn }) => `Handoff to ${asMarkdownText(to)}: ${turn ? link(turn) : state}`),
  ]
    .filter(Boolean)
    .join('\n\n');
}
