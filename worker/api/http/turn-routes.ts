import { z } from 'zod';
import * as api from '../../../contract/api';
import { hostEventsQuerySchema } from '../../../contract/console';
import type { Home } from '../../../contract/home';
import type { HostApi } from '../../../contract/host-api';
import { Refusal } from '../../../contract/refusal';
import { turnViewSchema } from '../../../contract/turn';
import type { Inbox } from '../console/inbox';
import { checkSessionRequest } from '../console/session-rights';
import type { EventStreams } from './event-streams';
import { streamHost } from './host-stream';
import { route, turnOf, type Route } from './route';

const TURN = '/v1/turns/:conversation/:id';

/** The routes that need a running host. */
export function turnRoutes(host: HostApi, streams: EventStreams, inbox: Inbox, home: Home): Route[] {
  return [
    route({
      name: 'sendTurn',
      method: 'post',
      path: '/v1/turns',
      summary: 'Send a request. The answer comes once it is on disk.',
      body: api.newTurnSchema,
      takesImages: true,
      response: api.sentSchema,
      handle: ({ body: { fileNames, ...body }, images, files, session }) => {
        if (session) checkSessionRequest(home, body);
        if (fileNames && fileNames.length !== files.length)
          throw new Refusal('invalid', 'fileNames must have one name for each part named "file".');
        const named = files.map(({ name, bytes }, index) => ({ name: fileNames?.[index] ?? name, bytes }));
        return host.send({ ...body, images, files: named });
      },
    }),
    route({
      name: 'followHost',
      method: 'get',
      path: '/v1/events',
      summary:
        'Follow all turns as server-sent events. `reset` comes first, and means: read the inbox afresh. ' +
        '`turns` has the summaries of those that changed.',
      query: hostEventsQuerySchema,
      response: 'text/event-stream',
      handle: ({ query: { conversation }, outgoing }) => {
        const words = { subscribe: host.subscribe.bind(host), messages: streams.messagesUnderWay() };
        streamHost(outgoing, inbox, conversation === undefined ? null : { conversation, ...words });
      },
    }),
    route({
      name: 'followTurn',
      method: 'get',
      path: `${TURN}/events`,
      summary: 'Follow a turn as server-sent events. The stream ends with the final turn, as a `view` event.',
      query: api.eventsQuerySchema,
      response: 'text/event-stream',
      handle: ({ params, query, incoming, outgoing }) => {
        const after = incoming.headers['last-event-id'] ?? query.after;
        if (!api.eventsQuerySchema.shape.after.safeParse(after).success) {
          throw new Refusal('invalid', 'Last-Event-ID must be the id of an event of this stream.');
        }
        const options = { after: after === undefined ? null : Number(after), live: query.live === 'true' };
        streams.open(turnOf(params), outgoing, options);
      },
    }),
    route({
      name: 'stopTurn',
      method: 'post',
      path: `${TURN}/stop`,
      summary: 'Stop a turn and those that it handed on. It reads `stopped` once its commands are dead.',
      response: turnViewSchema,
      handle: ({ params }) => host.stop(turnOf(params)),
    }),
    route({
      name: 'steerTurn',
      method: 'post',
      path: `${TURN}/steer`,
      summary: 'Add text to a running turn. If Codex does not take it, it becomes the next turn.',
      body: api.steerSchema,
      response: api.steeredSchema,
      handle: ({ params, body }) => host.steer(turnOf(params), body.text, body.id),
    }),
    route({
      name: 'resumeTurn',
      method: 'post',
      path: `${TURN}/resume`,
      summary: 'End a hold, or make a waiting turn try now.',
      body: api.resumeSchema,
      response: turnViewSchema,
      handle: ({ params, body }) => host.resume(turnOf(params), body.text),
    }),
    route({
      name: 'approveTurn',
      method: 'post',
      path: `${TURN}/approve`,
      summary: 'Approve what Codex asked to do.',
      body: api.approvalAnswerSchema,
      response: turnViewSchema,
      handle: ({ params, body }) => host.answerApproval(turnOf(params), true, body.id),
    }),
    route({
      name: 'denyTurn',
      method: 'post',
      path: `${TURN}/deny`,
      summary: 'Deny what Codex asked to do.',
      body: api.denialSchema,
      response: turnViewSchema,
      handle: ({ params, body }) => host.answerApproval(turnOf(params), false, body.id, body.note),
    }),
    route({
      name: 'resendTurn',
      method: 'post',
      path: `${TURN}/resend`,
      summary: 'Send again the parts of a chat reply that are `unknown` or `failed`. No work is run again.',
      body: api.resendSchema,
      response: turnViewSchema,
      handle: ({ params, body }) => host.resend(turnOf(params), body.key),
    }),
    route({
      name: 'stopAllTurns',
      method: 'post',
      path: '/v1/stop',
      summary: 'Stop every open turn.',
      response: z.array(turnViewSchema),
      handle: () => host.stopAll(),
    }),
    route({
      name: 'readStatus',
      method: 'get',
      path: '/v1/status',
      summary: 'Read the state of the host, Codex and Temporal.',
      response: api.hostStatusSchema,
      handle: () => host.status(),
    }),
    route({
      name: 'shutDown',
      method: 'post',
      path: '/v1/down',
      summary: 'Begin to shut down the host, Codex and the embedded Temporal.',
      body: api.downSchema,
      response: api.hostStatusSchema,
      handle: ({ body }) => {
        const status = host.status();
        host.down(body.now);
        return status;
      },
    }),
  ];
}
