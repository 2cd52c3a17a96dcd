import type { Logger } from 'pino';
import type { Home } from '../../../contract/home';
import type { Problem } from '../../../contract/host-api';
import type { Settings } from '../../../contract/settings';
import type { Config } from '../../config';
import { adoptOrStart, type Launch } from './embedded';
import { findTemporal } from './find-program';
import { LOOPBACK } from './ports';
import { openPulse, type Pulse } from './pulse';
import { type Patience, patienceOf, Silence } from './silence';
import { Supervisor } from './supervisor';
import { type ConnectionOptions, readTarget } from './target';

export interface TemporalService {
  address: string;
  namespace: string;
  /** The base URL of Temporal's UI, where it is known. */
  ui: string | null;
  connectionOptions: ConnectionOptions;
  isEmbedded: boolean;
  /** Null while the server answers, or has only just stopped. */
  problem(): Problem | null;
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
  config: Pick<Config, 'secret' | 'childEnv' | 'settings'>;
  log: Logger;
  /** Hears of a first download. */
  progress?: (line: string) => void;
}

/** Joins the outside cluster that is configured, or else adopts or starts this home's embedded server. */
export async function openTemporal({ home, settings, config, log, progress }: Dependencies): Promise<TemporalService> {
  const target = readTarget(home, (name) => config.secret(name));
  const patience = (): Patience => patienceOf(config.settings.timings);
  const silence = new Silence();
  if (target.kind === 'outside') {
    const { namespace, ui, options } = target;
    const problem: Problem = {
      reason: 'temporal',
      detail: `Temporal at ${options.address} does not answer, or turns this host away.`,
      next: 'Nothing is lost, and turns go on when it is back. To see why, run: turnkeep doctor',
    };
    return {
      address: options.address,
      namespace,
      ui,
      connectionOptions: options,
      isEmbedded: false,
      pid: () => null,
      problem: () => (silence.isWorthTelling(patience()) ? problem : null),
      onRestart: () => undefined,
      release: listen(await openPulse(options, namespace, false), silence, patience, () => false),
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
    patience,
    say,
  };
  const server = await adoptOrStart(launch);
  const address = `${LOOPBACK}:${server.port}`;
  log.info({ temporalPid: server.mark.pid, address }, 'The embedded Temporal is up.');
  const connectionOptions = { address, tls: false } as const;
  const pulse = await openPulse(connectionOptions, target.namespace, true);
  const supervisor = new Supervisor(launch, server, silence, log);
  const stopListening = listen(pulse, silence, patience, () => supervisor.isBusy());

  return {
    address,
    namespace: target.namespace,
    ui: `http://${LOOPBACK}:${server.uiPort}`,
    connectionOptions,
    isEmbedded: true,
    pid: () => supervisor.pid,
    problem: () => (silence.isWorthTelling(patience()) ? embeddedProblem(supervisor.failure) : null),
    onRestart: (listener) => void supervisor.listeners.push(listener),
    async release() {
      await supervisor.release();
      await stopListening();
    },
  };
}

function embeddedProblem(failure: string | null): Problem {
  if (failure !== null) {
    const detail = `The embedded Temporal is down, and cannot be started again: ${failure}`;
    return { reason: 'temporal', detail, next: 'The host keeps trying, and turns go on once that is mended.' };
  }
  return {
    reason: 'temporal',
    detail: 'The embedded Temporal does not answer.',
    next: 'Nothing is lost. The host replaces it if it stays silent, and turns then go on.',
  };
}

/** Keeps `silence` up to date. An answer counts however late it comes. Returns the way to stop. */
function listen(pulse: Pulse, silence: Silence, patience: () => Patience, isBusy: () => boolean): () => Promise<void> {
  let hasAnswered = true;
  let timer: NodeJS.Timeout;
  const look = (): void => {
    if (!hasAnswered) silence.passed(patience(), isBusy());
    hasAnswered = false;
    void pulse.take().then((answered) => {
      hasAnswered ||= answered;
      if (answered) silence.answered();
    });
    timer = setTimeout(look, patience().lookMs).unref();
  };
  look();
  return () => {
    clearTimeout(timer);
    return pulse.close();
  };
}
