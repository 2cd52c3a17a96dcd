/** What a console's session may do. No route here gives out the token or a new session, though an approved command can do anything. */
import { realpathSync } from 'node:fs';
import { isWithin } from '../../../activities/os/files';
import { isFolder } from '../../../activities/workspaces/paths';
import type { Home } from '../../../contract/home';
import type { NewTurn } from '../../../contract/host-api';
import { Rejection } from '../http/rejection';

/** By name. A new route is closed to sessions until it is listed here. */
export const SESSION_ROUTES = new Set([
  ...['readSession', 'endSession', 'endAllSessions', 'describeApi'],
  ...['readInbox', 'followHost', 'markReviewed', 'readChoices', 'readStatus', 'readQuota', 'listSchedules'],
  ...['listTurns', 'resolveName', 'showTurn', 'followTurn', 'readLog', 'readTimeline', 'readImage', 'showConversation'],
  ...['sendTurn', 'steerTurn', 'resumeTurn', 'approveTurn', 'denyTurn', 'stopTurn'],
  ...['diffTurn', 'diffConversation', 'listTurnChanges', 'listConversationChanges'],
  ...['mergeConversation', 'discardConversation'],
]);

/** A session takes an agent's sandbox as the config has it. */
export function checkSessionRequest(home: Home, request: NewTurn): void {
  const widening = (['addDirs', 'env', 'network'] as const).find((field) => request[field] !== undefined);
  if (widening) throw forbidden(`The console may not set ${widening}. Send this from the command line.`);
  const isInHome = (path?: string): boolean =>
    path !== undefined && isFolder(path) && isWithin(realpathSync(home.dir), realpathSync(path));
  if (isInHome(request.workspace) || isInHome(request.cwd))
    throw forbidden("The console may not start work inside Turnkeep's home folder.");
}

function forbidden(message: string): Rejection {
  return new Rejection(403, 'forbidden', `${message} Nothing was stored.`);
}
