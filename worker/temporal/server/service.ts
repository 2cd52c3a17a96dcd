import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { isAlive } from '../../../activities/os/processes';
import type { Home } from '../../../contract/home';
import type { Settings } from '../../../contract/settings';
import type { Config } from '../../config';
import { adoptOrStart, type Launch, start } from './embedded';
import { findTemporal } from './find-program';
import { LOOPBACK } from './ports';
import { type ConnectionOptions, readTarget } from './target';

export interface TemporalService {
  address: string;
  namespace: string;
  /** The base URL of Temporal's UI, where it is known. */
  ui: string | null;
  connectionOptions: ConnectionOptions;
  /** Null when the server is not ours, or is down just now. */
  pid(): number | null;
  /** Called each time that the embedded server died and answers again. */
  onRestart(listener: () => void): void;
  /** Stops watching over the server. Once this resolves, none is being started, and one that is up is left running. */
  release(): Promise<void>;
}

interface Dependencies {
  home: Home;
  settings: Settings;
  config: Pick<Config, 'secret' | 'childEnv'>;
  log: Logger;
  /** Hears of a first download. */
  progress?: (line: string) => void;
}

const WATCH_MS = 200;
const LONGEST_PAUSE_MS = 5000;

/** Joins the outside cluster that is configured, or else adopts or starts this home's embedded server. */
export async function openTemporal({ home, settings, config, log, progress }: Dependencies): Promise<TemporalService> {
  const target = readTarget(home, (name) => config.secret(name));
  if (target.kind === 'outside') {
    const { namespace, ui, options } = target;
    return {
      address: options.address,
      namespace,
      ui,
      connectionOptions: options,
      pid: () => null,
      onRestart: () => undefined,
      release: () => Promise.resolve(),
    };
  }

  const say = (line: string): void => {
    log.info(line);
    progress?.(line);
  };
  const launch: Launch = {
    home,
    target,
    program: () => findTemporal(settings.programs.temporal, say),
    env: Object.fromEntries(Object.entries(config.childEnv()).filter(([name]) => !name.startsWith('TEMPORAL_'))),
  };
  let server = await adoptOrStart(launch);
  const address = `${LOOPBACK}:${server.port}`;
  log.info({ temporalPid: server.mark.pid, address }, 'The embedded Temporal is up.');

  const listeners: (() => void)[] = [];
  let watching = true;
  let restarting: Promise<void> | null = null;
  let pauseMs = WATCH_MS;
  const restart = async (): Promise<void> => {
    log.warn('The embedded Temporal is down. Starting it again.');
    try {
      // The same ports, because the host's connections and the links that it gave out lead there.
      server = await start(launch, await launch.program(), server);
      pauseMs = WATCH_MS;
      if (watching) for (const listener of listeners) listener();
    } catch (err) {
      log.error({ err }, 'The embedded Temporal could not be started again.');
      pauseMs = Math.min(pauseMs * 2, LONGEST_PAUSE_MS);
    }
  };
  const watch = async (): Promise<void> => {
    while (await sleep(pauseMs, undefined, { ref: false }).then(() => watching)) {
      if (!isAlive(server.mark)) await (restarting = restart());
    }
  };
  watch().catch((err: unknown) => log.error({ err }, 'The embedded Temporal is no longer watched.'));

  return {
    address,
    namespace: target.namespace,
    ui: `http://${LOOPBACK}:${server.uiPort}`,
    connectionOptions: { address, tls: false },
    pid: () => (isAlive(server.mark) ? server.mark.pid : null),
    onRestart: (listener) => void listeners.push(listener),
    async release() {
      watching = false;
      await restarting;
    },
  };
}
