import type { UiUrlOf } from '../../activities/journal/reading/view';
import { workflowPath } from '../../contract/temporal';

export function uiUrls({ ui, namespace }: { ui: string | null; namespace: string }): UiUrlOf {
  return (workflowId) => ui && ui + workflowPath(namespace, workflowId);
}
