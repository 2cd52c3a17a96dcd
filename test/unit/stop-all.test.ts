/** In one process, so that a turn can be sent and done at a chosen point of the stop. */
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { HostEvents } from '../../activities/journal/host-events';
import { hostSettings } from '../../activities/journal/host-settings';
import { admit } from '../../activities/journal/requests/admission';
import { checkTextRequest } from '../../activities/journal/requests/request';
import { Journal } from '../../activities/journal/store/journal';
import { updateConversation, updateTurn } from '../../activities/journal/store/turns';
import { Threads } from '../../activities/review/threads';
import { homeAt } from '../../contract/home';
import { createHostApi } from '../../worker/api/host-api';
import { parseSettings } from '../../worker/config/settings-file';

const home = homeAt(mkdtempSync(join(tmpdir(), 'turnkeep-stop-')));
const current = hostSettings(parseSettings(home, ''), home);
const settings = () => current;
const journal = Journal.open(home, 'test', new HostEvents());
const commands = [];

afterAll(() => {
  for (const command of commands) command.kill('SIGKILL');
  journal.close();
  rmSync(home.dir, { recursive: true });
});

/** A turn with a process that is marked as Codex marks its commands. */
function leaveCommand(conversation) {
  const { turn } = admit(journal, current, {
    conversation,
    id: '1',
    request: checkTextRequest({ text: 'Serve' }),
    origin: { type: 'local' },
    binding: { workspace: `/${conversation}`, worktreeOf: null },
  });
  const thread = randomUUID();
  updateConversation(journal, conversation, { thread });
  updateTurn(journal, turn.name, { startedAt: Date.now() });
  const env = { PATH: process.env.PATH, CODEX_THREAD_ID: thread, CODEX_TOOL_CALL_ID: randomUUID() };
  commands.push(spawn('sleep', ['600'], { env }));
  return commands.at(-1);
}

test('stop --all ends what earlier turns left running, and spares the commands of a turn sent meanwhile', async () => {
  const threads = new Threads(journal, settings, { openConnection: null });
  const api = createHostApi({ journal, settings, threads, uiUrlOf: () => null, stall: () => null });
  const ended = once(leaveCommand('earlier'), 'exit');
  const stopping = api.stopAll();
  leaveCommand('later');
  await stopping;
  await ended;
  expect(await threads.leftRunning()).toMatchObject([{ turn: 'later/1' }]);
});
