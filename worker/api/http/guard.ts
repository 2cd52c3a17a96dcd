import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Session } from '../../../contract/console';
import { SESSION_ROUTES } from '../console/session-rights';
import { SESSION_PREFIX, type Sessions } from '../console/sessions';
import { Rejection } from './rejection';
import type { Route } from './route';

const LOOPBACK = ['localhost', '127.0.0.1', '[::1]'];
/** All that is read from a caller who has shown nothing yet. */
const MAX_SIGN_IN_BYTES = 1024;
const EXPIRY_CHECK_MS = 15_000;

export function badCode(): Rejection {
  return new Rejection(401, 'unauthorized', 'This link has been used, or has expired. For a new one, run: turnkeep ui');
}

/** The checks that requests must pass. */
export class Guard {
  private readonly expected: Buffer;
  private readonly allowed: Set<string | null>;
  /** The answers that sessions are still getting, such as event streams. */
  private readonly underWay = new Map<ServerResponse, Session>();
  private readonly expiry = setInterval(() => this.cutOffEnded(), EXPIRY_CHECK_MS).unref();

  constructor(
    token: string,
    allowedHosts: string[],
    private readonly sessions: Sessions | null,
  ) {
    this.expected = digest(token);
    this.allowed = new Set([...LOOPBACK, ...allowedHosts.map(hostnameOf)]);
    sessions?.onChange(() => this.cutOffEnded());
  }

  /** For every request. It keeps other web pages out, also by DNS rebinding. */
  checkOrigin({ headers: { host = '', origin }, socket }: IncomingMessage): void {
    const name = hostnameOf(host);
    if (name === null || !(this.allowed.has(name) || name === hostnameOf(socket.localAddress ?? ''))) {
      const message =
        'The Host header names another machine. If it is this one, add it to allowedHosts in turnkeep.yaml.';
      throw new Rejection(403, 'forbidden', message);
    }
    if (origin !== undefined && origin !== `http://${host}` && origin !== `https://${host}`) {
      throw new Rejection(403, 'forbidden', 'Requests from a web page of another origin are refused.');
    }
  }

  /** For all but the console's files. `route` is null for a path that has none. Returns the caller's session, if any. */
  admit({ headers }: IncomingMessage, outgoing: ServerResponse, route: Route | null): Session | null {
    if (route?.takesCode) {
      const bytes = Number(headers['content-length']);
      if (bytes > 0 && bytes <= MAX_SIGN_IN_BYTES) return null;
      throw badCode();
    }
    const given = /^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1] ?? '';
    if (timingSafeEqual(digest(given), this.expected)) return null;
    const session = this.sessions?.find(given);
    if (!session) {
      const message = given.startsWith(SESSION_PREFIX)
        ? 'This session has ended. To sign in again, run: turnkeep ui'
        : 'The token is missing or wrong. Send the one in the home folder as "Authorization: Bearer <token>".';
      throw new Rejection(401, 'unauthorized', message);
    }
    if (route && !SESSION_ROUTES.has(route.name))
      throw new Rejection(403, 'forbidden', "The console may not do this. It takes the home's token.");
    this.underWay.set(outgoing, session);
    outgoing.on('close', () => this.underWay.delete(outgoing));
    return session;
  }

  close(): void {
    clearInterval(this.expiry);
  }

  /** It waits a moment, so that the request that ended a session gets its answer. */
  private cutOffEnded(): void {
    setImmediate(() => {
      for (const [outgoing, session] of this.underWay)
        if (!outgoing.writableEnded && !this.sessions?.isLive(session)) outgoing.destroy();
    });
  }
}

/** Digests have one length, so comparing them tells nothing about the token's. */
function digest(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}

/** The port does not count: a tunnel or a proxy has its own. */
function hostnameOf(authority: string): string | null {
  const address = authority.replace(/^::ffff:(?=\d+\.)/, '');
  const url = [`http://${address}`, `http://[${address}]`].find((candidate) => URL.canParse(candidate));
  return url === undefined ? null : new URL(url).hostname;
}
