/** Who may use the console: codes that work once, and the sessions that they are traded for. */
import { createHmac, randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { z } from 'zod';
import { replaceFile } from '../../../activities/os/files';
import { parseOrNull } from '../../../activities/os/parse-or-null';
import { type ConsoleLink, type Session, sessionSchema, type SignedIn } from '../../../contract/console';

const CODE_MS = 2 * 60_000;
const SESSION_MS = 30 * 24 * 60 * 60_000;
/** Tells a session that has ended from a wrong token. */
export const SESSION_PREFIX = 'session_';
/** Of codes, and of sessions. One more ends the oldest. */
const MAX_KEPT = 100;

const fileSchema = z.object({ url: z.url(), sessions: z.array(sessionSchema.extend({ hash: z.string() })) });
type SessionsFile = z.infer<typeof fileSchema>;

function newSecret(): string {
  return randomBytes(32).toString('base64url');
}

function shown({ id, createdAt, expiresAt }: Session): Session {
  return { id, createdAt, expiresAt };
}

export class Sessions {
  /** When each expires, by its hash. They do not outlast the host. */
  private codes = new Map<string, number>();
  private saved: SessionsFile | null;
  private url = '';
  private readonly listeners: (() => void)[] = [];

  /** The hashes are keyed with the home's token, so a new token ends every session. A damaged file has none. */
  constructor(
    private readonly file: string,
    private readonly token: string,
  ) {
    this.saved = existsSync(file) ? parseOrNull(fileSchema, readFileSync(file, 'utf8')) : null;
  }

  /** A browser keeps a session and its drafts for one address, so the next host tries for the same port. */
  get lastPort(): number | null {
    return (this.saved && Number(new URL(this.saved.url).port)) || null;
  }

  /** Whatever has the old address now can read what browsers kept for it, so a move ends every session. */
  listenAt(url: string): void {
    this.url = url;
    if (this.saved === null || this.saved.url === url) return;
    this.saved = null;
    try {
      this.save([]);
    } catch {
      // A host must start on a full disk too. No session is valid here meanwhile.
    }
  }

  newLink(): ConsoleLink {
    const code = newSecret();
    const expiresAt = Date.now() + CODE_MS;
    this.codes = new Map([...this.codes, [this.hash(code), expiresAt] as const].slice(-MAX_KEPT));
    return { url: `${this.url}/ui/#code=${code}`, expiresAt: new Date(expiresAt).toISOString() };
  }

  /** Null for a code that is unknown, used or too old. */
  signIn(code: string): SignedIn | null {
    const now = Date.now();
    if ((this.codes.get(this.hash(code)) ?? 0) <= now) return null;
    const secret = SESSION_PREFIX + newSecret();
    const session = {
      id: randomBytes(4).toString('hex'),
      createdAt: new Date(now).toISOString(),
      expiresAt: new Date(now + SESSION_MS).toISOString(),
    };
    this.save([...this.live(), { ...session, hash: this.hash(secret) }].slice(-MAX_KEPT));
    this.codes.delete(this.hash(code));
    return { ...session, secret };
  }

  find(secret: string): Session | null {
    const hash = this.hash(secret);
    const found = this.live().find((session) => session.hash === hash);
    return found ? shown(found) : null;
  }

  isLive({ id }: Session): boolean {
    return this.live().some((session) => session.id === id);
  }

  list(): Session[] {
    return this.live().map(shown);
  }

  /** Ends one session, or all of them along with the codes that are yet to be used. Returns those that it ended. */
  end(which: Session | 'all'): Session[] {
    const isMeant = ({ id }: Session): boolean => which === 'all' || id === which.id;
    const ended = this.list().filter(isMeant);
    if (which === 'all') this.codes.clear();
    if (ended.length > 0) this.save(this.live().filter((session) => !isMeant(session)));
    return ended;
  }

  onChange(listener: () => void): void {
    this.listeners.push(listener);
  }

  private live(): SessionsFile['sessions'] {
    return this.saved?.sessions.filter(({ expiresAt }) => Date.parse(expiresAt) > Date.now()) ?? [];
  }

  private save(sessions: SessionsFile['sessions']): void {
    const saved = { url: this.url, sessions };
    replaceFile(this.file, JSON.stringify(saved), { flush: true });
    this.saved = saved;
    for (const listener of this.listeners) listener();
  }

  private hash(secret: string): string {
    return createHmac('sha256', this.token).update(secret).digest('hex');
  }
}
