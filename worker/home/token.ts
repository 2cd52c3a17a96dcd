import { randomBytes } from 'node:crypto';
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { replaceFile } from '../../activities/os/files';
import type { Home } from '../../contract/home';

/** The bearer token of the home's HTTP API, made on first use. Call it with the home locked. */
export function ensureToken(home: Home): string {
  const saved = existsSync(home.token) ? readFileSync(home.token, 'utf8').trim() : '';
  if (saved !== '') {
    chmodSync(home.token, 0o600);
    return saved;
  }
  const token = randomBytes(32).toString('hex');
  replaceFile(home.token, token);
  return token;
}
