import { z } from 'zod';
import { journalRecordSchema, listQuerySchema, namedSchema, nameQuerySchema } from '../../../contract/api';
import type { Reader } from '../../../contract/host-api';
import { logPageSchema, logQuerySchema } from '../../../contract/jobs/log';
import { checkName } from '../../../contract/names';
import { turnViewSchema } from '../../../contract/turn';
import { route, turnOf, type Route } from './route';

export function readingRoutes(reader: Reader): Route[] {
  return [
    route({
      name: 'listTurns',
      method: 'get',
      path: '/v1/turns',
      summary: 'List turns: held ones first, then the other open ones, then finished ones, newest first.',
      query: listQuerySchema,
      response: z.array(turnViewSchema),
      handle: ({ query: { state, ...filter } }) => reader.list({ ...filter, states: state }),
    }),
    route({
      name: 'showTurn',
      method: 'get',
      path: '/v1/turns/:conversation/:id',
      summary: 'Read a turn.',
      response: turnViewSchema,
      handle: ({ params }) => reader.show(turnOf(params)),
    }),
    route({
      name: 'readJournal',
      method: 'get',
      path: '/v1/turns/:conversation/:id/journal',
      summary: "Read a turn's journal records, in order.",
      response: z.array(journalRecordSchema),
      handle: ({ params }) => reader.journal(turnOf(params)),
    }),
    route({
      name: 'readLog',
      method: 'get',
      path: '/v1/turns/:conversation/:id/log',
      summary: 'Read a page of what a turn did: messages, commands with their output, patches and checks.',
      query: logQuerySchema,
      response: logPageSchema,
      handle: ({ params, query }) => reader.log(turnOf(params), query.after),
    }),
    route({
      name: 'resolveName',
      method: 'get',
      path: '/v1/resolve',
      summary: 'Find what a typed name stands for. The refusal of an unknown or ambiguous one lists the candidates.',
      query: nameQuerySchema,
      response: namedSchema,
      handle: ({ query }) => reader.resolve(query.name),
    }),
    route({
      name: 'listSimilarConversations',
      method: 'get',
      path: '/v1/similar',
      summary: 'List the conversations that a name may be a slip for. There are none if one has that very name.',
      query: z.strictObject({ conversation: z.string() }),
      response: z.array(z.string()),
      handle: ({ query }) => reader.conversationsLike(checkName('conversation name', query.conversation)),
    }),
  ];
}
