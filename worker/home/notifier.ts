import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Logger } from 'pino';
import { replaceFile } from '../../activities/os/files';
import type { Journal } from '../../activities/journal/store/journal';
import { nextSeq } from '../../activities/journal/queue/queue';
import type { Reader } from '../../contract/host-api';
import { stringifyJson } from '../../contract/json';
import { isFinal } from '../../contract/states';
import type { Config } from '../config';
import { noticeAfter } from '../../activities/journal/reading/notices';
import type { Home } from '../../contract/home';
import type { HostEvents } from '../../activities/journal/host-events';
import { dataOf } from '../../activities/journal/store/records';

const TIMEOUT_MS = 30_000;
/** `stop --all` can end hundreds of turns in an instant. */
const MAX_AT_ONCE = 16;
const RETRY_MS = 5000;

interface Dependencies {
  journal: Journal;
  home: Home;
  events: HostEvents;
  reader: Pick<Reader, 'show'>;
  config: Config;
  log: Logger;
}

/**
 * Runs the `notify` command for each hold and ending. It follows the journal's notices, and saves how far it has come
 * before each start: a restart makes up for what was still due, and repeats nothing.
 */
export class Notifier {
  private readonly cursorFile: string;
  private cursor: number;
  private running = 0;
  private closed = false;

  /** Make it before any turn can move. */
  constructor(private readonly the: Dependencies) {
    this.cursorFile = join(the.home.dir, 'notified');
    const saved = existsSync(this.cursorFile) ? parseInt(readFileSync(this.cursorFile, 'utf8')) : NaN;
    // In a backup the cursor is newer than the journal.
    this.cursor = saved <= this.lastSeq() ? saved : this.lastSeq();
    the.events.on('record', ({ type }) => {
      if (type === 'notice') setImmediate(() => this.catchUp());
    });
    the.config.onChange(() => this.catchUp());
    this.catchUp();
  }

  /** Commands that are under way go on. */
  close(): void {
    this.catchUp();
    this.closed = true;
  }

  private catchUp(): void {
    if (this.closed) return;
    try {
      const command = this.the.config.settings.notify;
      if (command === null) this.skipWhatIsDue();
      else this.startWhatIsDue(command);
    } catch (err) {
      this.the.log.error({ err }, 'The notify command has to wait.');
      setTimeout(() => this.catchUp(), RETRY_MS).unref();
    }
  }

  /** A command that is added later is not told about the past. */
  private skipWhatIsDue(): void {
    this.cursor = this.lastSeq();
    rmSync(this.cursorFile, { force: true });
  }

  private startWhatIsDue(command: string[]): void {
    const { journal, reader, log } = this.the;
    while (this.running < MAX_AT_ONCE) {
      const notice = noticeAfter(journal, this.cursor);
      const seq = notice?.seq ?? this.lastSeq();
      replaceFile(this.cursorFile, String(seq));
      this.cursor = seq;
      if (notice === undefined) return;

      // A repeat is one more turn behind a cause that was reported already, such as an expired login.
      const { repeat, ...status } = dataOf(notice);
      if (repeat || !(status.state === 'held' || status.reason === 'disk' || isFinal(status.state))) continue;
      const json = stringifyJson({ ...reader.show(notice.turn), ...status });
      this.running++;
      void this.run(command, json)
        .catch((err: unknown) => log.warn({ err, turn: notice.turn }, 'The notify command failed.'))
        .finally(() => {
          this.running--;
          this.catchUp();
        });
    }
  }

  private async run([program = '', ...args]: string[], json: string): Promise<void> {
    const { home } = this.the;
    // A file and not a pipe, so that the command reads all of it even if the host ends first.
    const inputFile = join(home.run, 'notify.json');
    replaceFile(inputFile, `${json}\n`);
    const [input, output] = [openSync(inputFile, 'r'), openSync(join(home.logs, 'notify.log'), 'a', 0o600)];
    const env = { ...this.the.config.childEnv(), TURNKEEP_HOME: home.dir };
    let child;
    try {
      child = spawn(program, args, { env, cwd: home.dir, detached: true, stdio: [input, output, output] });
    } finally {
      for (const descriptor of [input, output]) closeSync(descriptor);
      rmSync(inputFile);
    }
    child.unref();
    try {
      await once(child, 'exit', { signal: AbortSignal.timeout(TIMEOUT_MS) });
    } catch (error) {
      if (child.pid === undefined) throw error;
      process.kill(-child.pid, 'SIGKILL');
      throw new Error(`It was ended after ${TIMEOUT_MS / 1000} s.`, { cause: error });
    }
    if (child.exitCode !== 0)
      throw new Error(`It ended with ${child.signalCode ?? child.exitCode ?? ''}. See notify.log.`);
  }

  private lastSeq(): number {
    return nextSeq(this.the.journal) - 1;
  }
}
