import type { LinkTo } from '../activities/journal/view';
import { workflowPath } from '../contract/temporal';

export function linksTo({ ui, namespace }: { ui: string | null; namespace: string }): LinkTo {
  return (workflowId) => ui && ui + workflowPath(namespace, workflowId);
}
