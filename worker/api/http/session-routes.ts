import { z } from 'zod';
import {
  consoleLinkSchema,
  type Session,
  sessionSchema,
  signedInSchema,
  signInSchema,
} from '../../../contract/console';
import { Refusal } from '../../../contract/refusal';
import type { Sessions } from '../console/sessions';
import { badCode } from './guard';
import { route, type Route } from './route';

export function sessionRoutes(sessions: Sessions): Route[] {
  const own = (session: Session | null): Session => {
    if (session) return session;
    throw new Refusal('not_found', "This request came with the home's token, which is no session.");
  };
  return [
    route({
      name: 'makeConsoleLink',
      method: 'post',
      path: '/v1/console/links',
      summary: 'Make a link to the console, with a code that works once, for two minutes.',
      response: consoleLinkSchema,
      handle: () => sessions.newLink(),
    }),
    route({
      name: 'signIn',
      method: 'post',
      path: '/v1/console/sessions',
      summary: "Trade a link's code for a session of 30 days.",
      takesCode: true,
      body: signInSchema,
      response: signedInSchema,
      handle: ({ body }) => {
        const session = sessions.signIn(body.code);
        if (session === null) throw badCode();
        return session;
      },
    }),
    route({
      name: 'listSessions',
      method: 'get',
      path: '/v1/console/sessions',
      summary: "List the console's sessions.",
      response: z.array(sessionSchema),
      handle: () => sessions.list(),
    }),
    route({
      name: 'endAllSessions',
      method: 'delete',
      path: '/v1/console/sessions',
      summary: 'End every session, and void the links that have not been used.',
      response: z.array(sessionSchema),
      handle: () => sessions.end('all'),
    }),
    route({
      name: 'readSession',
      method: 'get',
      path: '/v1/console/session',
      summary: "Read the caller's own session.",
      response: sessionSchema,
      handle: ({ session }) => own(session),
    }),
    route({
      name: 'endSession',
      method: 'delete',
      path: '/v1/console/session',
      summary: "End the caller's own session.",
      response: sessionSchema,
      handle: ({ session }) => sessions.end(own(session))[0] ?? session,
    }),
  ];
}
