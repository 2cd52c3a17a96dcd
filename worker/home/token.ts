import { randomBytes } from 'node:crypto';
import { chmodSync } from 'node:fs';
import { replaceFile } from '../../activities/os/files';
import { type Home, readToken } from '../../contract/home';

/** The bearer token of the home's HTTP API, made on first use. Call it with the home locked. */
export function ensureToken(home: Home): string {
  const saved = readToken(home);
  if (saved !== '') {
    chmodSync(home.token, 0o600);
    return saved;
  }
  const token = randomBytes(32).toString('hex');
  replaceFile(home.token, token, { flush: true });
  return token;
}
