import type { ConnectionOptions } from './target';

const DEADLINE_MS = 30_000;
/** gRPC's CANCELLED, DEADLINE_EXCEEDED, NOT_FOUND, UNAVAILABLE and UNAUTHENTICATED: no turn would get further. */
const OUT_OF_REACH: unknown[] = [1, 4, 5, 14, 16];

export interface Pulse {
  /** Resolves with whether the server answered a question that it needs its database for. */
  take(): Promise<boolean>;
  close(): Promise<void>;
}

/** On a connection of its own, with none of the client's retries. */
export async function openPulse(options: ConnectionOptions, namespace: string, isLocal: boolean): Promise<Pulse> {
  const { Connection } = await import('@temporalio/client');
  const connection = Connection.lazy({
    ...options,
    interceptors: [],
    channelArgs: {
      'grpc.max_reconnect_backoff_ms': 1000,
      'grpc.use_local_subchannel_pool': 1,
      ...(isLocal && { 'grpc.enable_http_proxy': 0 }),
    },
  });
  return {
    take: () =>
      connection
        .withDeadline(Date.now() + DEADLINE_MS, () => connection.workflowService.describeNamespace({ namespace }))
        .then(
          () => true,
          (error: unknown) => !OUT_OF_REACH.includes((error as { code?: unknown }).code),
        ),
    close: () => connection.close(),
  };
}
