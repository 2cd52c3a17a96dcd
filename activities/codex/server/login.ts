import { readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { z } from 'zod';
import { lacksDescriptors } from '../../os/files';
import { sha256 } from '../../os/sha256';
import type { Connection } from './connection';
import { parseOrNull } from '../../os/parse-or-null';

const authSchema = z.object({
  OPENAI_API_KEY: z.string().nullish(),
  tokens: z.object({ account_id: z.string().nullish() }).nullish(),
});

/** Hashes, so that nothing of the login reaches the journal. */
export interface Login {
  /** Changes with every login and every renewal. */
  fingerprint: string;
  /** Changes only with the account or key. Null when there is no login file. */
  account: string | null;
  writtenAt: number;
}

export function codexHome(env: NodeJS.ProcessEnv): string {
  return resolve(env.CODEX_HOME || join(homedir(), '.codex'));
}

export function readLogin(env: NodeJS.ProcessEnv): Login {
  const file = join(codexHome(env), 'auth.json');
  let text: string, writtenAt: number;
  try {
    text = readFileSync(file, 'utf8');
    writtenAt = statSync(file).mtimeMs;
  } catch (error) {
    if (lacksDescriptors(error)) throw error;
    return { fingerprint: 'none', account: null, writtenAt: 0 };
  }
  const auth = parseOrNull(authSchema, text);
  const account = auth?.tokens?.account_id ?? auth?.OPENAI_API_KEY;
  return { fingerprint: sha256(text).slice(0, 16), account: account ? sha256(account).slice(0, 16) : null, writtenAt };
}

/** Codex would call the model with no login at all. A failed reading means unknown, not logged out. */
export async function lacksLogin(connection: Connection): Promise<boolean> {
  const schema = z.object({ account: z.unknown(), requiresOpenaiAuth: z.boolean() });
  const readsNone = async (params: object): Promise<boolean> => {
    const reply = await connection.call('account/read', schema, params, 'lapse').catch(() => null);
    return reply !== null && reply.requiresOpenaiAuth && reply.account == null;
  };
  // A Codex whose login has expired reads none until it is told to load the one on disk.
  return (await readsNone({})) && (await readsNone({ refreshToken: true }));
}
