import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import type { Home } from '../../../contract/home';
import type { HostApi, Reader } from '../../../contract/host-api';
import { Refusal, messageOf } from '../../../contract/refusal';
import type { Settings } from '../../../contract/settings';
import type { Inbox } from '../console/inbox';
import { Sessions } from '../console/sessions';
import { createApp, type Explain, type Log } from './app';
import { turnRoutes } from './turn-routes';
import { EventStreams, type Stalls } from './event-streams';
import { Guard } from './guard';
import { openApiRoute } from './openapi';
import { readingRoutes } from './reading-routes';
import type { Route } from './route';
import { sessionRoutes } from './session-routes';

const KEEP_ALIVE_MS = 120_000;
/** How long a request that is under way may take once the server is closing. */
const CLOSE_GRACE_MS = 1000;
const LOCAL_NAME_OF: Record<string, string> = { '0.0.0.0': '127.0.0.1', '::': '127.0.0.1' };

export interface Api {
  url: string;
  close(): Promise<void>;
}

export interface ApiOptions {
  host: HostApi;
  home: Home;
  inbox: Inbox;
  token: string;
  listen: Settings['listen'];
  log: Log;
  /** Further routes, made with `route`. */
  routes?: Route[];
  beforeRequest?: () => void;
  explain: Explain;
  stalls: Stalls;
}

export async function serveApi({ host, home, inbox, stalls, routes = [], ...options }: ApiOptions): Promise<Api> {
  const streams = new EventStreams(host, stalls);
  const sessions = new Sessions(home.sessions, options.token);
  const all = [
    ...readingRoutes(host),
    ...turnRoutes(host, streams, inbox, home),
    ...sessionRoutes(sessions),
    ...routes,
  ];
  const api = await serve({ ...options, routes: all, sessions }).catch((error: unknown) => {
    streams.close();
    throw error;
  });
  return {
    url: api.url,
    close() {
      streams.close();
      inbox.close();
      return api.close();
    },
  };
}

/** Serves a home whose host is not running. */
export function serveReader({
  reader,
  routes = [],
  ...options
}: Pick<ApiOptions, 'token' | 'routes' | 'explain'> & { reader: Reader }): Promise<Api> {
  const listen = { address: '127.0.0.1', port: 0, allowedHosts: [] };
  return serve({ ...options, routes: [...readingRoutes(reader), ...routes], listen, log: null, sessions: null });
}

interface ServeOptions extends Pick<ApiOptions, 'token' | 'listen' | 'explain' | 'beforeRequest'> {
  routes: Route[];
  log: Log | null;
  sessions: Sessions | null;
}

async function serve({ routes, token, listen, log, explain, beforeRequest, sessions }: ServeOptions): Promise<Api> {
  const guard = new Guard(token, [listen.address, ...listen.allowedHosts], sessions);
  const app = createApp([...routes, openApiRoute(routes)], guard, log, explain);
  // A program that embeds a host keeps its own Request and Response.
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, (incoming, outgoing) => {
    beforeRequest?.();
    void listener(incoming, outgoing);
  });
  const listenOn = (port: number): Promise<unknown> => once(server.listen(port, listen.address), 'listening');
  const lastPort = listen.port === 0 ? sessions?.lastPort : null;
  await (lastPort ? listenOn(lastPort).catch(() => listenOn(0)) : listenOn(listen.port)).catch((error: unknown) => {
    guard.close();
    const cause = messageOf(error).includes('EADDRINUSE') ? 'another program is using that port' : messageOf(error);
    throw new Refusal(
      'invalid',
      `The host cannot listen on ${listen.address}, port ${listen.port}: ${cause}. Nothing was lost. Change listen in turnkeep.yaml; port 0 takes a free one.`,
    );
  });
  const { address, port } = server.address() as AddressInfo;
  const name = LOCAL_NAME_OF[address] ?? (address.includes(':') ? `[${address}]` : address);
  const url = `http://${name}:${port}`;
  sessions?.listenAt(url);
  return { url, close: () => close(server).finally(() => guard.close()) };
}

async function close(server: Server): Promise<void> {
  const idle = setInterval(() => server.closeIdleConnections(), 10);
  const deadline = setTimeout(() => server.closeAllConnections(), CLOSE_GRACE_MS);
  await new Promise((resolve) => server.close(resolve));
  clearInterval(idle);
  clearTimeout(deadline);
}
