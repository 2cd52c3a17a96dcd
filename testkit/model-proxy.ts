/** The way in for a Codex with no config at all: a proxy that answers for OpenAI's hosts itself, and forwards nothing. */
import type { Server as HttpServer } from 'node:http';
import type { Server as TlsServer } from 'node:https';
import type { Duplex } from 'node:stream';
import { generate } from 'selfsigned';

const HOSTS = ['chatgpt.com', '*.chatgpt.com', '*.openai.com'];
const SERVED = /^(([\w-]+\.)?chatgpt\.com|[\w-]+\.openai\.com):443$/;
const KEY = { keyType: 'ec', algorithm: 'sha256' } as const;

export interface Certificates {
  /** For Codex to trust. Its key is thrown away, so it can vouch for nothing else. */
  authority: string;
  cert: string;
  key: string;
}

export async function makeCertificates(): Promise<Certificates> {
  const authority = await generate([{ name: 'commonName', value: 'Scripted model' }], {
    ...KEY,
    extensions: [
      { name: 'basicConstraints', cA: true, critical: true },
      { name: 'keyUsage', keyCertSign: true, critical: true },
    ],
  });
  const server = await generate([{ name: 'commonName', value: 'chatgpt.com' }], {
    ...KEY,
    ca: { key: authority.private, cert: authority.cert },
    extensions: [
      { name: 'extKeyUsage', serverAuth: true },
      { name: 'subjectAltName', altNames: HOSTS.map((value) => ({ type: 2, value })) },
    ],
  });
  return { authority: authority.cert, cert: server.cert, key: server.private };
}

export class ModelProxy {
  private readonly tunnels = new Set<Duplex>();

  constructor(front: HttpServer, backend: TlsServer, isOffline: () => boolean) {
    front.on('connect', ({ url = '' }, socket) => {
      this.tunnels.add(socket);
      socket.on('error', () => undefined).on('close', () => this.tunnels.delete(socket));
      if (isOffline()) socket.destroy();
      else if (!SERVED.test(url)) socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
      else {
        socket.write('HTTP/1.1 200 Connection Established\r\n\r\n');
        backend.emit('connection', socket);
      }
    });
  }

  closeTunnels(): void {
    for (const tunnel of this.tunnels) tunnel.destroy();
  }
}
