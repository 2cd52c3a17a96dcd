import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { Rejection } from './rejection';

const LOOPBACK = ['localhost', '127.0.0.1', '[::1]'];

/** Returns the check that every request must pass. Its Host and Origin rules keep web pages out, also by DNS rebinding. */
export function guard(token: string, allowedHosts: string[]): (incoming: IncomingMessage) => void {
  const expected = digest(token);
  const allowed = new Set([...LOOPBACK, ...allowedHosts.map(hostnameOf)]);
  return ({ headers: { host = '', origin, authorization = '' }, socket }) => {
    const name = hostnameOf(host);
    if (name === null || !(allowed.has(name) || name === hostnameOf(socket.localAddress ?? ''))) {
      const message =
        'The Host header names another machine. If it is this one, add it to allowedHosts in turnkeep.yaml.';
      throw new Rejection(403, 'forbidden', message);
    }
    if (origin !== undefined && origin !== `http://${host}` && origin !== `https://${host}`) {
      throw new Rejection(403, 'forbidden', 'Requests from a web page of another origin are refused.');
    }
    const given = /^Bearer +(\S+)$/i.exec(authorization)?.[1];
    if (given === undefined || !timingSafeEqual(digest(given), expected)) {
      const message =
        'The token is missing or wrong. Send the one in the home folder as "Authorization: Bearer <token>".';
      throw new Rejection(401, 'unauthorized', message);
    }
  };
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
