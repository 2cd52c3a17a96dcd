import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import type { HostApi, Reader } from '../../../contract/host-api';
import { Refusal, messageOf } from '../../../contract/refusal';
import type { Settings } from '../../../contract/settings';
import { createApp, type Explain, type Log } from './app';
import { turnRoutes } from './turn-routes';
import { EventStreams, type Stalls } from './event-streams';
import { guard } from './guard';
import { openApiRoute } from './openapi';
import { readingRoutes } from './reading-routes';
import type { Route } from './route';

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
  token: string;
  listen: Settings['listen'];
  log: Log;
  /** Further routes, made with `route`. */
  routes?: Route[];
  beforeRequest?: () => void;
  explain: Explain;
  stalls: Stalls;
}

export async function serveApi({
  host,
  token,
  listen,
  log,
  routes = [],
  beforeRequest,
  explain,
  stalls,
}: ApiOptions): Promise<Api> {
  const streams = new EventStreams(host, stalls);
  const all = [...readingRoutes(host), ...turnRoutes(host, streams), ...routes];
  const api = await serve(all, token, listen, log, explain, beforeRequest).catch((error: unknown) => {
    streams.close();
    throw error;
  });
  return {
    url: api.url,
    close() {
      streams.close();
      return api.close();
    },
  };
}

/** Serves a home whose host is not running. */
export function serveReader({
  reader,
  token,
  routes = [],
  explain,
}: Pick<ApiOptions, 'token' | 'routes' | 'explain'> & { reader: Reader }): Promise<Api> {
  return serve(
    [...readingRoutes(reader), ...routes],
    token,
    { address: '127.0.0.1', port: 0, allowedHosts: [] },
    null,
    explain,
  );
}

async function serve(
  routes: Route[],
  token: string,
  listen: Settings['listen'],
  log: Log | null,
  explain: Explain,
  beforeRequest?: () => void,
): Promise<Api> {
  const app = createApp(
    [...routes, openApiRoute(routes)],
    guard(token, [listen.address, ...listen.allowedHosts]),
    log,
    explain,
  );
  // A program that embeds a host keeps its own Request and Response.
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, (incoming, outgoing) => {
    beforeRequest?.();
    void listener(incoming, outgoing);
  });
  await once(server.listen(listen.port, listen.address), 'listening').catch((error: unknown) => {
    const cause = messageOf(error).includes('EADDRINUSE') ? 'another program is using that port' : messageOf(error);
    throw new Refusal(
      'invalid',
      `The host cannot listen on ${listen.address}, port ${listen.port}: ${cause}. Nothing was lost. Change listen in turnkeep.yaml; port 0 takes a free one.`,
    );
  });
  const { address, port } = server.address() as AddressInfo;
  const name = LOCAL_NAME_OF[address] ?? (address.includes(':') ? `[${address}]` : address);
  return { url: `http://${name}:${port}`, close: () => close(server) };
}

async function close(server: Server): Promise<void> {
  const idle = setInterval(() => server.closeIdleConnections(), 10);
  const deadline = setTimeout(() => server.closeAllConnections(), CLOSE_GRACE_MS);
  await new Promise((resolve) => server.close(resolve));
  clearInterval(idle);
  clearTimeout(deadline);
}
