import { Api, HttpError } from 'grammy';
import http from 'node:http';
import https from 'node:https';
import { messageOf } from '../../../../../contract/refusal';
import { ChatError, REQUEST_TIMEOUT_MS } from '../../chat-error';
import { agentFor } from '../proxy';

/**
 * Telegram cannot say afterwards whether it took a message, so each call has a connection of its own: whatever fails
 * before that is made has sent nothing. grammY's errors do not show how far a call got.
 */
export async function onNewConnection<T>(
  apiRoot: string,
  token: string,
  request: (api: Api) => Promise<T>,
  timeoutMs = REQUEST_TIMEOUT_MS,
): Promise<T> {
  const secure = apiRoot.startsWith('https:');
  const tunnel = agentFor(apiRoot);
  const agent: http.Agent = tunnel ?? new (secure ? https : http).Agent();
  const connect = agent.createConnection.bind(agent);
  let connected = false as boolean;
  agent.createConnection = (...args) =>
    connect(...args)?.once(secure ? 'secureConnect' : 'connect', () => (connected = true));
  if (!secure)
    tunnel?.once('proxyConnect', ({ statusCode }: { statusCode: number }) => (connected = statusCode === 200));
  try {
    return await request(new Api(token, { apiRoot, timeoutSeconds: timeoutMs / 1000, baseFetchConfig: { agent } }));
  } catch (error) {
    if (connected || !(error instanceof HttpError)) throw error;
    throw new ChatError('unavailable', `cannot connect (${messageOf(error.error)})`);
  } finally {
    agent.destroy();
  }
}
