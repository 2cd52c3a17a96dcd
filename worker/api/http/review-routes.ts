import type { ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { z } from 'zod';
import { changeListOf, diffOf, type Subject } from '../../../activities/review/diffs';
import type { Review } from '../../../activities/review/review';
import type { Threads } from '../../../activities/review/threads';
import type { ReviewDependencies } from '../../../activities/review/worktree-state';
import * as schemas from '../../../contract/jobs/review';
import { route, type Route, turnOf } from './route';

const CONVERSATION = '/v1/conversations/:conversation';
const DIFF = 'text/x-diff';

/** These work with the host down too. */
export function diffRoutes(deps: ReviewDependencies): Route[] {
  const subjectOf = (params: Record<string, string>): Subject => ({
    conversation: params.conversation ?? '',
    turn: params.id === undefined ? undefined : turnOf(params),
  });
  return Object.entries({ Turn: '/v1/turns/:conversation/:id', Conversation: CONVERSATION }).flatMap(([noun, path]) => [
    route({
      name: `diff${noun}`,
      method: 'get',
      path: `${path}/diff`,
      summary: `Read what a ${noun.toLowerCase()} has changed so far, as a git diff.`,
      response: DIFF,
      handle: ({ params, outgoing }) => stream(diffOf(deps, subjectOf(params)), outgoing),
    }),
    route({
      name: `list${noun}Changes`,
      method: 'get',
      path: `${path}/changes`,
      summary: `List the files that a ${noun.toLowerCase()} has changed so far, with their counts of lines.`,
      response: schemas.changeListSchema,
      handle: ({ params }) => changeListOf(deps, subjectOf(params)),
    }),
  ]);
}

/** A refusal comes with the first piece, while it can still be the answer. */
async function stream(pieces: AsyncGenerator<Buffer>, outgoing: ServerResponse): Promise<void> {
  const first = await pieces.next();
  outgoing.writeHead(200, { 'content-type': DIFF, 'cache-control': 'no-store' });
  outgoing.write(first.done ? '' : first.value);
  await pipeline(pieces, outgoing).catch(() => pieces.return(null));
}

export function reviewRoutes(review: Review, threads: Threads): Route[] {
  return [
    route({
      name: 'mergeConversation',
      method: 'post',
      path: `${CONVERSATION}/merge`,
      summary: "Bring the work in a conversation's worktree into the branch that it came from, as one commit.",
      body: schemas.mergeOptionsSchema,
      response: schemas.mergedSchema,
      handle: ({ params, body }) => review.merge(params.conversation ?? '', body),
    }),
    route({
      name: 'discardConversation',
      method: 'post',
      path: `${CONVERSATION}/discard`,
      summary: "Stop a conversation's turns, and remove its worktree and branch. A snapshot keeps the files.",
      response: schemas.removalSchema,
      handle: ({ params }) => review.discard(params.conversation ?? ''),
    }),
    route({
      name: 'cleanWorktrees',
      method: 'post',
      path: '/v1/clean',
      summary: 'Remove the worktrees that are merged, discarded or unchanged.',
      body: schemas.cleanOptionsSchema,
      response: z.array(schemas.removalSchema),
      handle: ({ body }) => review.clean(body.dryRun ?? false),
    }),
    route({
      name: 'freeThread',
      method: 'post',
      path: `${CONVERSATION}/open`,
      summary: "Free a conversation's thread at once, so that another Codex can open it.",
      response: schemas.openedThreadSchema,
      handle: ({ params }) => threads.open(params.conversation ?? ''),
    }),
    route({
      name: 'listLeftRunning',
      method: 'get',
      path: '/v1/left-running',
      summary: 'List the commands that turns left running, such as a dev server. Stopping its turn ends one.',
      response: z.array(schemas.leftRunningSchema),
      handle: () => threads.leftRunning(),
    }),
  ];
}
