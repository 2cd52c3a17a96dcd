/** Carries out the steps that concern a check or a set-up. */
import type { CommandKind } from '../../contract/states';
import { faultPoint } from '../fault-points';
import type { HostSettings } from '../journal/host-settings';
import {
  type CommandResult,
  liveCommand,
  mayStartCommand,
  recordCommandEnd,
  recordCommandStart,
  type StoredCommand,
} from '../journal/jobs/commands';
import { checkOf } from '../journal/jobs/job';
import { dueSetup } from '../journal/jobs/setup';
import { requireSettingsOf } from '../journal/requests/admission';
import { withoutValues } from '../journal/requests/overrides';
import type { Journal } from '../journal/store/journal';
import { getTurn } from '../journal/store/turns';
import { KeyedMutex } from '../os/keyed-mutex';
import { contextOf, requireValues } from '../runs/context';
import { Meter, TICK_MS } from '../runs/meter';
import { takeBaseline } from '../snapshots/steps';
import type { SnapshotStore } from '../snapshots/store';
import { agentForSetup } from './setup-request';
import type { CommandRequest, Shell } from './shell';

interface Dependencies {
  journal: Journal;
  settings: () => HostSettings;
  snapshots: SnapshotStore;
  shell: Shell;
}

export class Commands {
  private readonly turns = new KeyedMutex();

  constructor(private readonly deps: Dependencies) {}

  /** Of any number of callers with the same `n`, one starts it. */
  async run(name: string, kind: CommandKind, n: number): Promise<void> {
    await this.turns.run(name, () => this.start(name, kind, n));
    await this.follow(name);
  }

  /** Resolves when the command's end is on record, or its turn has run out of time. */
  async follow(name: string): Promise<void> {
    const { journal, settings, shell } = this.deps;
    const live = liveCommand(journal, name);
    if (!live) return;
    const meter = live.kind === 'check' ? new Meter(journal, settings, name) : null;
    // From here on by a clock that stands still while the machine sleeps.
    const began = performance.now() - (Date.now() - live.startedAt);
    while (liveCommand(journal, name)?.n === live.n) {
      const result = await shell.wait(this.idOf(live), TICK_MS);
      meter?.tick();
      if (result === null && performance.now() - began < settings().timings.checkMs) {
        if (meter?.limit === 'time') return;
        continue;
      }
      meter?.save();
      await this.turns.run(name, () => (result ? this.record(live, result) : this.cutShort(live, 'timed_out')));
    }
  }

  end(name: string): Promise<void> {
    return this.turns.run(name, async () => {
      const live = liveCommand(this.deps.journal, name);
      if (live) await this.cutShort(live, 'stopped');
    });
  }

  private async start(name: string, kind: CommandKind, n: number): Promise<void> {
    const { journal, snapshots, shell } = this.deps;
    const request = mayStartCommand(journal, name, n) ? this.requestFor(name, kind) : null;
    if (request === null) return;
    const { turn, command } = request;
    const start = await shell.prepare(request);
    const recordBaseline = kind === 'check' ? await takeBaseline(this.deps, turn, 'continue') : null;
    const files = kind === 'check' ? await snapshots.fingerprint(turn.workspace) : null;
    const live = journal.write(() => {
      if (!mayStartCommand(journal, name, n)) return undefined;
      recordBaseline?.();
      recordCommandStart(journal, { turn: name, n, kind, command }, files);
      return liveCommand(journal, name);
    });
    if (!live) return;
    faultPoint('command-marked');
    await start(this.idOf(live));
    faultPoint('command-started');
  }

  /** Null if the config no longer asks for it. */
  private requestFor(name: string, kind: CommandKind): CommandRequest | null {
    const { journal } = this.deps;
    const settings = this.deps.settings();
    const { turn, conversation } = contextOf(journal, settings, name);
    requireValues(journal, turn);
    const agent = requireSettingsOf(journal, settings, turn);
    if (kind === 'check') return { turn, conversation, agent, command: checkOf(turn) ?? 'false' };
    const setup = dueSetup(journal, settings, turn);
    return (
      setup && {
        turn,
        conversation,
        agent: agentForSetup(journal, agent, setup),
        command: setup.command,
        folder: setup.folder,
      }
    );
  }

  private async cutShort(live: StoredCommand, outcome: 'timed_out' | 'stopped'): Promise<void> {
    const { shell } = this.deps;
    let result: CommandResult | null = null;
    while (result === null) {
      await shell.kill(this.idOf(live));
      result = await shell.wait(this.idOf(live), TICK_MS);
    }
    await this.record(live, { outcome, exitCode: null, output: result.output });
  }

  private async record(live: StoredCommand, result: CommandResult): Promise<void> {
    const { journal, snapshots, shell } = this.deps;
    const turn = getTurn(journal, live.turn);
    const files = live.kind === 'check' ? await snapshots.fingerprint(turn.workspace) : null;
    faultPoint('command-over');
    recordCommandEnd(journal, live, { ...result, output: withoutValues(journal, turn, result.output) }, files);
    shell.forget(this.idOf(live));
  }

  private idOf({ seq }: StoredCommand): string {
    return `${this.deps.journal.host}-${seq}`;
  }
}
