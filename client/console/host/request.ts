/** Calls to the host, with the session in a header. */
import type { Failure } from '../../../contract/api';
import { store, stored } from '../stored';

class HostError extends Error {
  /** `status` is null when no answer came, so the call may or may not have had its effect. */
  constructor(
    message: string,
    readonly status: number | null,
  ) {
    super(message);
  }
}

export function isAway(error: unknown): boolean {
  return error instanceof HostError && (error.status === null || error.status === 503);
}

export function noAnswer(): never {
  throw new HostError('The host did not answer.', null);
}

export async function request(path: string, init: RequestInit = {}): Promise<Response> {
  const secret = stored<string | null>('session', null);
  const headers = {
    ...(secret !== null && { authorization: `Bearer ${secret}` }),
    ...(typeof init.body === 'string' && { 'content-type': 'application/json' }),
  };
  const response = await fetch(path, { ...init, headers, credentials: 'omit', cache: 'no-store' }).catch(noAnswer);
  if (response.ok) return response;
  const failure = (await response.json().catch(() => null)) as Partial<Failure> | null;
  const isOfSession = response.status === 401 && path !== SESSIONS;
  // Another tab may have signed in meanwhile.
  if (isOfSession && stored('session', null) === secret) store('session', null);
  throw new HostError(failure?.error?.message ?? `The host answered ${response.status}.`, response.status);
}

export const SESSIONS = '/v1/console/sessions';

export async function get<T>(path: string, query: Record<string, string | null | undefined> = {}): Promise<T> {
  const given = Object.entries(query).filter((entry): entry is [string, string] => Boolean(entry[1]));
  const response = await request(given.length > 0 ? `${path}?${new URLSearchParams(given).toString()}` : path);
  return (await response.json().catch(noAnswer)) as T;
}

export async function post<T>(path: string, body: object = {}, images: Blob[] = []): Promise<T> {
  const json = JSON.stringify(body);
  const form = new FormData();
  // As a string, the form would rewrite its line ends.
  form.append('request', new Blob([json]));
  for (const image of images) form.append('image', image);
  const response = await request(path, { method: 'POST', body: images.length > 0 ? form : json });
  return (await response.json().catch(noAnswer)) as T;
}
