import { Agent, request, type IncomingMessage, type OutgoingHttpHeaders } from 'node:http';
import type { Failure } from '../contract/api';
import { DEEPEST_NESTING, parseJson, stringifyJson } from '../contract/json';
import { MAX_BODY_BYTES } from '../contract/jobs/limits';
import { Refusal, messageOf } from '../contract/refusal';

/** A host sends a heartbeat every 15 seconds, so this much silence means that the connection is dead. */
const SILENCE_MS = 60_000;
const GATEWAY_STATUSES = [502, 503, 504];

const agent = new Agent({ keepAlive: true });

export interface Endpoint {
  url: string;
  token: string;
}

export interface Body {
  contentType: string;
  chunks: Uint8Array[];
}

export interface Call {
  method: 'GET' | 'POST' | 'DELETE';
  path: string;
  body?: Body;
  signal?: AbortSignal;
  /** Reads the answer in place of the usual way. */
  decode?: (text: string) => unknown;
}

/** No answer came from the host. It may or may not have got the request. */
export class Unreachable extends Error {}

/** Whatever listens at that address is no host, or does not know our token. */
export class WrongHost extends Refusal {}

/** The host is of an earlier release, and has been running since before the upgrade. */
export function isUnknownRoute(error: unknown): boolean {
  return error instanceof Refusal && error.message.startsWith('There is no such route.');
}

export function jsonBody(value: unknown): Body {
  const bytes = Buffer.from(stringifyJson(value));
  if (bytes.length > MAX_BODY_BYTES) {
    throw new Refusal('invalid', `The request is over the limit of ${MAX_BODY_BYTES / 2 ** 20} MiB of JSON.`);
  }
  return { contentType: 'application/json', chunks: [bytes] };
}

/** One try. Resolves with a successful response whose body is yet to be read. */
export async function open({ url, token }: Endpoint, { method, path, body, signal }: Call): Promise<IncomingMessage> {
  const headers: OutgoingHttpHeaders = { authorization: `Bearer ${token}` };
  if (body) {
    headers['content-type'] = body.contentType;
    headers['content-length'] = body.chunks.reduce((sum, chunk) => sum + chunk.length, 0);
  }
  const transport = url.startsWith('https:') ? await import('node:https') : { request, globalAgent: agent };
  const options = { method, headers, signal, agent: transport.globalAgent, timeout: SILENCE_MS };
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const outgoing = transport.request(url.replace(/\/+$/, '') + path, options, resolve);
    outgoing.on('error', (error) => reject(new Unreachable(error.message || 'no connection')));
    outgoing.on('timeout', () => outgoing.destroy(new Error('it went silent')));
    for (const chunk of body?.chunks ?? []) outgoing.write(chunk);
    outgoing.end();
  });
  if (response.statusCode === 200) return response;
  throw failureOf(response.statusCode ?? 0, await readText(response));
}

/** One try at a route that answers in JSON. */
export async function exchange<T>(endpoint: Endpoint, call: Call): Promise<T> {
  return (call.decode ?? decode)(await readText(await open(endpoint, call))) as T;
}

/** The host's answers are trusted to have their types: zod would take longer to load than a turn takes to run. */
export function decode(text: string): unknown {
  return parseJson(text, { maxDepth: DEEPEST_NESTING });
}

async function readText(response: IncomingMessage): Promise<string> {
  let text = '';
  try {
    for await (const chunk of response.setEncoding('utf8')) text += String(chunk);
  } catch (error) {
    throw new Unreachable(messageOf(error));
  }
  return text;
}

function failureOf(status: number, text: string): Error {
  if (!text.startsWith('{"error":{"code":')) {
    const cause = `something other than a Turnkeep host answered, with status ${status}`;
    return GATEWAY_STATUSES.includes(status)
      ? new Unreachable(cause)
      : new WrongHost('invalid', `At that address, ${cause}.`);
  }
  const { code, message } = (decode(text) as Failure).error;
  if (code === 'internal') return new Error(message);
  if (code === 'unauthorized') return new WrongHost('invalid', message);
  return new Refusal(code === 'forbidden' ? 'invalid' : code, message);
}
