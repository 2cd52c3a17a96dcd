import { parse as parseEnv } from 'dotenv';
import type { Logger } from 'pino';
import type { Home } from '../../contract/home';
import { lastingEnv } from '../../contract/host-env';
import type { Settings } from '../../contract/settings';
import { LastGood, standInFor } from './last-good';
import { LiveFile } from './live-file';
import { NEVER_PASSED_ON, readSecretsText, secretsOf } from './secrets';
import { parseSettings } from './settings-file';
import { readText } from './yaml-file';

const POLL_MS = 500;

/** `turnkeep.yaml` and `secrets.env` as they are now. After a bad edit, the last good content stays in force. */
export class Config {
  private readonly listeners: (() => void)[] = [];
  /** A name stays here when its source is removed, since the variable still holds the secret. */
  private readonly secretVariables = new Set<string>();
  private readonly poll = setInterval(() => this.refresh(), POLL_MS).unref();

  /** Throws a `Refusal` that names the file, the line and the key. */
  static open(home: Home, log: Logger): Config {
    const lastGood = new LastGood(home);
    return new Config(
      new LiveFile(
        () => readText(home.config),
        (text) => lastGood.accept(text, parseSettings(home, text)),
        standInFor(home),
      ),
      new LiveFile(
        () => readSecretsText(home.secrets),
        (text) => new Map(Object.entries(parseEnv(text))),
      ),
      lastGood,
      log,
    );
  }

  private constructor(
    private readonly settingsFile: LiveFile<Settings>,
    private readonly secretsFile: LiveFile<Map<string, string>>,
    private readonly lastGood: LastGood,
    private readonly log: Logger,
  ) {
    this.noteSecrets();
  }

  /** The same object until the file changes. */
  get settings(): Settings {
    this.refresh([this.settingsFile]);
    return this.settingsFile.value;
  }

  /** Why what is on disk is not in use. */
  get error(): string | null {
    this.refresh();
    return this.settingsFile.error ?? this.secretsFile.error;
  }

  /** `secrets.env` goes before the environment, so that a running host can be given a new value. */
  secret(variable: string): string | null {
    this.refresh();
    return this.secretsFile.value.get(variable) || process.env[variable] || null;
  }

  secretNames(): string[] {
    this.refresh();
    return [...this.secretVariables];
  }

  /** The environment for a program that the host starts: its own, less every secret and all that was one command's. */
  childEnv(): NodeJS.ProcessEnv {
    const secret = this.secretNames();
    return Object.fromEntries(
      Object.entries(lastingEnv(process.env)).filter(([name]) => !secret.includes(name) && !NEVER_PASSED_ON.test(name)),
    );
  }

  /** For the next host. Only one that has started may call this, or removing a config that stops the start would not help. */
  keepLastGood(): void {
    this.lastGood.saveFromNowOn();
  }

  /** Called after each edit of either file, good or bad. */
  onChange(listener: () => void): void {
    this.listeners.push(listener);
  }

  close(): void {
    clearInterval(this.poll);
    this.listeners.length = 0;
  }

  private refresh(files: LiveFile<unknown>[] = [this.settingsFile, this.secretsFile]): void {
    const changed = files.filter((file) => file.refresh());
    if (changed.length === 0) return;
    this.noteSecrets();
    for (const { error } of changed) {
      if (error === null) this.log.info('The config was read again.');
      else this.log.error(`The last good config stays in use. ${error}`);
    }
    // The reader that noticed the edit may be in the middle of a transaction.
    setImmediate(() => this.announce());
  }

  private announce(): void {
    for (const listener of this.listeners) {
      try {
        listener();
      } catch (err) {
        this.log.error({ err }, 'A change of the config could not be applied.');
      }
    }
  }

  private noteSecrets(): void {
    const named = [...this.settingsFile.value.sources.values()].flatMap(secretsOf);
    for (const name of [...named, ...this.secretsFile.value.keys()]) this.secretVariables.add(name);
  }
}
