/** `HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY` and `NO_PROXY`, for each kind of client that the SDKs use. */
import { HttpsProxyAgent } from 'https-proxy-agent';
import { getProxyForUrl } from 'proxy-from-env';
import { fetch as fetchWith, ProxyAgent } from 'undici';
import { ChatError } from '../chat-error';

const dispatchers = new Map<string, ProxyAgent>();

function proxyFor(url: string | URL): string | null {
  const given = getProxyForUrl(String(url));
  if (given === '') return null;
  // A bare `host:port` is given the scheme of the address, but means a plain proxy.
  const proxy = Object.values(process.env).includes(given) ? given : given.replace(/^https:/, 'http:');
  if (/^https?:/i.test(proxy) && URL.canParse(proxy)) return proxy;
  // Not the address itself, which may hold a password.
  throw new ChatError('unavailable', 'the proxy must be an http or https address: set HTTPS_PROXY or NO_PROXY');
}

/** For Node's `http`. Undefined where no proxy applies. */
export function agentFor(url: string): HttpsProxyAgent<string> | undefined {
  const proxy = proxyFor(url);
  return proxy === null ? undefined : new HttpsProxyAgent(proxy);
}

/** For undici. Undefined where no proxy applies. */
export function dispatcherFor(url: string | URL): ProxyAgent | undefined {
  const proxy = proxyFor(url);
  if (proxy === null) return undefined;
  const dispatcher = dispatchers.get(proxy) ?? new ProxyAgent(proxy);
  dispatchers.set(proxy, dispatcher);
  return dispatcher;
}

export async function proxiedFetch(url: string | URL, init?: RequestInit): Promise<Response> {
  const dispatcher = dispatcherFor(url);
  if (!dispatcher) return fetch(url, init);
  // Node's own `fetch` is another version of undici, and differs from it in its types.
  return fetchWith(url, { ...(init as object), dispatcher });
}
