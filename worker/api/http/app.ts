import type { ServerResponse } from 'node:http';
import type { HttpBindings } from '@hono/node-server';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { Hono } from 'hono';
import type { Failure } from '../../../contract/api';
import { messageOf } from '../../../contract/refusal';
import { BROWSER_HEADERS, consoleFiles } from './console-files';
import type { Guard } from './guard';
import { Rejection, rejectionOf } from './rejection';
import { respond, type Route } from './route';

export interface Log {
  error(fields: object, message: string): void;
}

/** Puts an error of the host's storage in a user's words. */
export type Explain = (error: unknown) => unknown;

type App = Hono<{ Bindings: HttpBindings }>;

/** Routes write to Node's own response: an event stream has to see how much its reader has left unread. */
export function createApp(routes: Route[], guard: Guard, log: Log | null, explain: Explain): App {
  const app: App = new Hono();
  app.use(({ env }, next) => {
    for (const [name, value] of Object.entries(BROWSER_HEADERS)) env.outgoing.setHeader(name, value);
    guard.checkOrigin(env.incoming);
    return next();
  });
  app.route('/', consoleFiles());
  for (const route of routes) {
    app.on(route.method, route.path, async ({ req, env }) => {
      const { incoming, outgoing } = env;
      const session = guard.admit(incoming, outgoing, route);
      const query = Object.fromEntries(Object.entries(req.queries()).map(([name, all]) => [name, all.join(',')]));
      await route.serve({ params: req.param(), query, incoming, outgoing, session });
      return RESPONSE_ALREADY_SENT;
    });
  }
  app.all('*', ({ env }) => {
    guard.admit(env.incoming, env.outgoing, null);
    throw new Rejection(404, 'not_found', 'There is no such route. GET /v1/openapi.json lists them.');
  });
  app.onError((thrown, { req, env }) => {
    const error = explain(thrown);
    const rejection = rejectionOf(error);
    if (rejection === null) log?.error({ err: error, method: req.method, path: req.path }, 'A request failed');
    return reject(env.outgoing, rejection ?? new Rejection(500, 'internal', `The host failed: ${messageOf(error)}`));
  });
  return app;
}

function reject(outgoing: ServerResponse, { status, code, message }: Rejection): Response {
  if (outgoing.headersSent) {
    outgoing.destroy();
  } else {
    if (status === 401) outgoing.setHeader('www-authenticate', 'Bearer');
    respond(outgoing, status, 'application/json', JSON.stringify({ error: { code, message } } satisfies Failure));
  }
  return RESPONSE_ALREADY_SENT;
}
