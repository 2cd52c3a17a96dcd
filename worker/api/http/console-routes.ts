import type { HostSettings } from '../../../activities/journal/host-settings';
import { conversationView } from '../../../activities/journal/inbox/repositories';
import { timelineOf } from '../../../activities/journal/reading/timeline';
import { requestOf } from '../../../activities/journal/requests/stored-request';
import type { Journal } from '../../../activities/journal/store/journal';
import { getTurn } from '../../../activities/journal/store/turns';
import * as schemas from '../../../contract/console';
import type { QuotaReading } from '../../../contract/facts';
import { Refusal } from '../../../contract/refusal';
import { choicesOf } from '../console/choices';
import type { Inbox } from '../console/inbox';
import { cachedQuota } from '../console/quota';
import { respond, route, type Route, turnOf } from './route';

interface Dependencies {
  journal: Journal;
  settings: () => HostSettings;
  inbox: Inbox;
  readQuota: () => Promise<QuotaReading>;
}

/** What a screen needs beyond the routes of single turns. */
export function consoleRoutes({ journal, settings, inbox, readQuota }: Dependencies): Route[] {
  return [
    route({
      name: 'readInbox',
      method: 'get',
      path: '/v1/inbox',
      summary: 'Read a page of short summaries of turns, with the count of each section.',
      query: schemas.inboxQuerySchema,
      response: schemas.inboxPageSchema,
      handle: ({ query }) => inbox.page(query),
    }),
    route({
      name: 'markReviewed',
      method: 'post',
      path: '/v1/reviewed',
      summary: 'Mark ended turns as reviewed, or take the mark off. Their work is left as it is.',
      body: schemas.markSchema,
      response: schemas.markedSchema,
      handle: ({ body }) => inbox.mark(body),
    }),
    route({
      name: 'showConversation',
      method: 'get',
      path: '/v1/conversations/:conversation',
      summary: 'Read where a conversation works.',
      response: schemas.conversationViewSchema,
      handle: ({ params }) => conversationView(journal, settings(), params.conversation ?? ''),
    }),
    route({
      name: 'readTimeline',
      method: 'get',
      path: '/v1/turns/:conversation/:id/timeline',
      summary: "Read when a turn's runs, waits, holds and checks began and ended.",
      response: schemas.timelineSchema,
      handle: ({ params }) => timelineOf(journal, turnOf(params)),
    }),
    route({
      name: 'readImage',
      method: 'get',
      path: '/v1/turns/:conversation/:id/images/:position',
      summary: "Read one of a request's images, counting from 1.",
      response: 'image/*',
      handle: ({ params, outgoing }) => {
        const { name, imageCount } = getTurn(journal, turnOf(params));
        const image = requestOf(journal, name).images[Number(params.position) - 1];
        if (!image) throw new Refusal('not_found', `${name} has no such image. It has ${imageCount}.`);
        respond(outgoing, 200, image.type, journal.blobs.get(image));
      },
    }),
    route({
      name: 'readChoices',
      method: 'get',
      path: '/v1/choices',
      summary: 'List the known repositories and the agents.',
      response: schemas.choicesSchema,
      handle: () => choicesOf(journal, settings()),
    }),
    route({
      name: 'readQuota',
      method: 'get',
      path: '/v1/quota',
      summary: "Read the plan's usage windows. It calls no model, and may be ten seconds old.",
      response: schemas.quotaSchema,
      handle: cachedQuota(readQuota),
    }),
  ];
}
