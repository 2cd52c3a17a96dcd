import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { z } from 'zod';
import { parseOrNull } from '../../activities/os/parse-or-null';
import { markOf } from '../../activities/os/processes';
import type { Check } from '../../contract/checkup';
import { codeOf } from '../../contract/disk-faults';
import type { Home } from '../../contract/home';
import { messageOf } from '../../contract/refusal';
import type { Settings } from '../../contract/settings';
import { failure } from './check';

/** Speaks only if a host that started now could not listen. */
export async function listenChecks(home: Home, { listen: { address, port } }: Settings): Promise<Check[]> {
  const host =
    existsSync(home.hostFile) && parseOrNull(z.object({ pid: z.int() }), readFileSync(home.hostFile, 'utf8'));
  if (host && markOf(host.pid) !== null) return [];
  const server = createServer((socket) => socket.destroy());
  try {
    await once(server.listen(port, address), 'listening');
    server.close();
    return [];
  } catch (error) {
    const cause = codeOf(error) === 'EADDRINUSE' ? 'another program is using that port' : messageOf(error);
    const detail = `A host cannot listen on ${address}, port ${port}: ${cause}.`;
    return [failure('listen', detail, 'Change listen in turnkeep.yaml; port 0 takes a free one.')];
  }
}
