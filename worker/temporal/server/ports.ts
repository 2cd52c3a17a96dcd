import { spawnSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { createServer } from 'node:net';

export const LOOPBACK = '127.0.0.1';

/** Below the ports that Linux and macOS hand to outgoing connections, so none of those takes ours during a restart. */
const RANGE = [20_000, 32_768] as const;

export function isFree(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const probe = createServer((socket) => socket.destroy());
    probe.once('error', () => resolve(false));
    probe.listen(port, LOOPBACK, () => probe.close(() => resolve(true)));
  });
}

/** `wanted` if it is free, else another that is. */
export async function freePort(wanted: number | null, besides: number | null): Promise<number> {
  for (let tries = 0; tries < 100; tries++) {
    const port = tries === 0 && wanted !== null ? wanted : randomInt(...RANGE);
    if (port !== besides && (await isFree(port))) return port;
  }
  throw new Error(`No port on ${LOOPBACK} could be opened.`);
}

/** Whether this very process listens there. That something answers on the port would not show whose server it is. */
export function listensOn(pid: number, port: number): boolean {
  if (process.platform !== 'linux') {
    return spawnSync('/usr/sbin/lsof', ['-nPa', '-p', String(pid), `-iTCP:${port}`, '-sTCP:LISTEN']).status === 0;
  }
  const suffix = `:${port.toString(16).toUpperCase().padStart(4, '0')}`;
  const sockets = readFileSync('/proc/net/tcp', 'utf8')
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .filter(([, local, , state]) => state === '0A' && local?.endsWith(suffix))
    .map((fields) => `socket:[${fields[9] ?? ''}]`);
  try {
    return (
      sockets.length > 0 &&
      readdirSync(`/proc/${pid}/fd`).some((fd) => sockets.includes(readlinkSync(`/proc/${pid}/fd/${fd}`)))
    );
  } catch {
    // The process, or one of its files, went away while we looked. The caller looks again.
    return false;
  }
}
