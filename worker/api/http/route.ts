import type { IncomingMessage, ServerResponse } from 'node:http';
import type { z } from 'zod';
import type { Session } from '../../../contract/console';
import type { RequestFile } from '../../../contract/jobs/attachments';
import { stringifyJson } from '../../../contract/json';
import { Refusal } from '../../../contract/refusal';
import { readBody } from './body';

export interface Exchange {
  params: Record<string, string>;
  query: Record<string, string>;
  incoming: IncomingMessage;
  outgoing: ServerResponse;
  /** The console's session that the request came with. Null for the home's token. */
  session: Session | null;
}

interface Description {
  /** The operation's id in the OpenAPI document. */
  name: string;
  method: 'get' | 'post' | 'delete';
  /** Parameters are written `:name`. */
  path: string;
  summary: string;
  query?: z.ZodObject;
  body?: z.ZodType;
  /** The body may also come as the `request` part of a multipart form, beside `image` and `file` parts. */
  takesImages?: boolean;
  /** The body has a link's code, which stands in for the token. */
  takesCode?: boolean;
  /** The schema of a JSON answer, or the media type of another. */
  response: z.ZodType | string;
}

export interface Route extends Description {
  serve(exchange: Exchange): Promise<void>;
}

export interface Call<Query, Body> extends Omit<Exchange, 'query'> {
  query: Query;
  body: Body;
  images: Uint8Array[];
  files: RequestFile[];
}

interface Definition<Query, Body> extends Description {
  query?: z.ZodObject & z.ZodType<Query>;
  body?: z.ZodType<Body>;
  /** Returns the answer, as text if `response` is a media type, or begins one on `outgoing`. May throw a `Refusal`. */
  handle: (call: Call<Query, Body>) => unknown;
}

/** A route whose input is checked against its schemas. The same schemas describe it in the OpenAPI document. */
export function route<Query = undefined, Body = undefined>({ handle, ...spec }: Definition<Query, Body>): Route {
  return {
    ...spec,
    async serve(exchange) {
      const query = check<Query>('query', spec.query, exchange.query);
      const { json, ...parts } = await readBody(exchange.incoming, spec.takesImages ?? false);
      const answer = await handle({ ...exchange, query, body: check<Body>('body', spec.body, json), ...parts });
      if (exchange.outgoing.headersSent) return;
      if (typeof spec.response === 'string') respond(exchange.outgoing, 200, spec.response, String(answer));
      else respond(exchange.outgoing, 200, 'application/json', stringifyJson(answer));
    },
  };
}

export function respond(outgoing: ServerResponse, status: number, mediaType: string, content: string | Buffer): void {
  outgoing.writeHead(status, {
    'content-type': mediaType,
    'content-length': Buffer.byteLength(content),
    'cache-control': 'no-store',
  });
  outgoing.end(content);
}

/** The turn that a path's `:conversation/:id` names. */
export function turnOf({ conversation = '', id = '' }: Record<string, string>): string {
  return `${conversation}/${id}`;
}

function check<T>(what: string, schema: z.ZodType<T> | undefined, value: unknown): T {
  if (schema === undefined) {
    if (stringifyJson(value) !== '{}') throw new Refusal('invalid', `This route takes no ${what}.`);
    return undefined as T;
  }
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const causes = parsed.error.issues.map(({ path, message }) => [...path.map(String), message].join(': '));
  throw new Refusal('invalid', `The ${what} is not valid. ${causes.join('; ').slice(0, 500)}.`);
}
