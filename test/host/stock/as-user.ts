import type { TestHost } from '../../../testkit';
import { startBareCodex } from '../../support/bare-codex';
import type { Story } from '../../support/rig';

export type Codex = Awaited<ReturnType<typeof startBareCodex>>;

/** What a user does with their own Codex, once ours has let go of the thread. */
export async function asUser<T>(host: TestHost, story: Story, act: (codex: Codex, threadId: string) => Promise<T>) {
  const codex = await startBareCodex(host.env as Record<string, string>);
  try {
    return await act(codex, story.requests[0].threadId);
  } finally {
    await codex.kill();
  }
}

export const archive = (codex: Codex, threadId: string): Promise<unknown> => codex.call('thread/archive', { threadId });
