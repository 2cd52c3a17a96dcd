import { z } from 'zod';
import { journalRecordSchema, listQuerySchema } from '../../../contract/api';
import type { Reader } from '../../../contract/host-api';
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
  ];
}
