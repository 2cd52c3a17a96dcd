import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { connect, createSecureServer } from 'node:http2';
import type { AddressInfo, Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { TestWorkflowEnvironment } from '@temporalio/testing';
import { findTemporal } from '../../../worker/temporal/server';
import { freePort } from '../../../worker/temporal/server/ports';

export const API_KEY = 'key-hush-hush';
export const NAMESPACE = 'team';
const PERMISSION_DENIED = 7;
const UNAUTHENTICATED = 16;

/**
 * A real Temporal server with its default settings, behind a front on loopback that speaks TLS. The front wants the API
 * key or the client certificate, and gives nobody an operator's rights.
 */
export async function startCluster() {
  const dir = mkdtempSync(join(tmpdir(), 'turnkeep-cluster-'));
  const file = (name: string) => join(dir, name);
  const certify = (name: string, ...more: string[]) =>
    execFileSync(
      'openssl',
      [
        ...['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-days', '2', '-subj', `/CN=${name}`],
        ...['-keyout', `${name}.key`, '-out', `${name}.pem`, ...more],
      ],
      { cwd: dir, stdio: 'pipe' },
    );
  const signed = ['-CA', 'ca.pem', '-CAkey', 'ca.key', '-addext', 'basicConstraints=CA:FALSE'];
  certify('ca');
  certify('front', ...signed, '-addext', 'subjectAltName=DNS:temporal.test');
  certify('client', ...signed);

  const port = await freePort(null, null);
  const executable = { type: 'existing-path', path: await findTemporal(null, () => {}) } as const;
  const server = await TestWorkflowEnvironment.createLocal({
    server: { executable, ip: '127.0.0.1', port, namespace: NAMESPACE, startupTimeout: '60s' },
  });

  const upstream = connect(`http://127.0.0.1:${port}`).on('error', () => {});
  const [ca, cert, key] = ['ca.pem', 'front.pem', 'front.key'].map((name) => readFileSync(file(name)));
  const front = createSecureServer({ ca, cert, key, requestCert: true, rejectUnauthorized: false });
  const sockets = new Set<Socket>();
  front.on('connection', (socket) => sockets.add(socket));
  front.on('stream', (stream, headers) => {
    stream.on('error', () => {});
    const refuse = (status: number) =>
      stream.respond(
        {
          ':status': 200,
          'content-type': 'application/grpc',
          'grpc-status': status,
          'grpc-message': 'Request unauthorized.',
        },
        { endStream: true },
      );
    const isCertified = (stream.session!.socket as { authorized?: boolean }).authorized;
    if (!isCertified && headers.authorization !== `Bearer ${API_KEY}`) return refuse(UNAUTHENTICATED);
    if (headers[':path']!.includes('OperatorService')) return refuse(PERMISSION_DENIED);

    const call = upstream.request({ ...headers, ':scheme': 'http' }).on('error', () => stream.destroy());
    let trailers = {};
    call.on('trailers', (received) => (trailers = received));
    call.on('response', (response) => {
      if (stream.destroyed || stream.closed) return;
      if ('grpc-status' in response) return stream.respond(response, { endStream: true });
      stream.respond(response, { waitForTrailers: true });
      call.pipe(stream.on('wantTrailers', () => stream.sendTrailers(trailers)));
    });
    stream.on('close', () => call.close(8)).pipe(call);
  });
  await once(front.listen(0, '127.0.0.1'), 'listening');

  return {
    address: `127.0.0.1:${(front.address() as AddressInfo).port}`,
    file,
    /** Goes past the front. */
    client: server.client,
    async close() {
      front.close();
      for (const socket of sockets) socket.destroy();
      upstream.destroy();
      await server.teardown();
      rmSync(dir, { recursive: true, force: true });
    },
  };
}
