/** Running git with its output as a stream, so that no size of it costs memory. */
import { spawn } from 'node:child_process';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';

/** A filter, or a pipe in the place of a file, could keep git waiting for ever. */
const PATIENCE_MS = 5 * 60 * 1000;
const MAX_COMPLAINT_LENGTH = 2000;

/** A path as git has it, one character to a byte, since a file's name need not be UTF-8. */
export type RawPath = string;

export function rawPath(path: string): RawPath {
  return Buffer.from(path).toString('latin1');
}

export function plainPath(path: RawPath): string {
  return Buffer.from(path, 'latin1').toString();
}

export class GitFailed extends Error {}

export interface GitOptions {
  /** Raw text, as a `RawPath` is. */
  input?: Iterable<string> | AsyncIterable<string>;
  env?: NodeJS.ProcessEnv;
  /** Exit codes other than 0 that are an answer, and no failure. */
  answers?: number[];
  /** Set where a reader sets the pace. */
  patient?: boolean;
}

export class Git {
  constructor(
    private readonly cwd: string,
    private readonly env: NodeJS.ProcessEnv,
    private readonly flags: string[] = [],
  ) {}

  /** Git is ended if the reader leaves early. Returns the exit code. */
  async *bytes(
    args: string[],
    { input = [], env, answers = [], patient }: GitOptions = {},
  ): AsyncGenerator<Buffer, number> {
    const child = spawn('git', [...this.flags, ...args], {
      cwd: this.cwd,
      env: { ...this.env, ...env },
      detached: true,
    });
    let complaint = '';
    const end = (): void => {
      try {
        if (child.pid !== undefined && child.exitCode === null && child.signalCode === null) process.kill(-child.pid);
      } catch {
        // It has just ended.
      }
    };
    const giveUp = (): void => {
      complaint = `git ${args[0] ?? ''} did not end within ${PATIENCE_MS / 60_000} minutes.`;
      end();
    };
    const timer = patient ? undefined : setTimeout(giveUp, PATIENCE_MS);
    const closed = new Promise<number | null>((resolve) => {
      child.once('close', resolve).once('error', ({ message }) => {
        complaint = `git could not be started: ${message}`;
        resolve(null);
      });
    });
    try {
      child.stderr.on('data', (text) => (complaint = `${complaint}${String(text)}`.slice(-MAX_COMPLAINT_LENGTH)));
      const source = Readable.from(input);
      const fed = pipeline(source, (text) => encoded(text as AsyncIterable<string>), child.stdin).catch(
        (error: unknown) => error,
      );
      yield* child.stdout as AsyncIterable<Buffer>;
      const code = await closed;
      if (code === null || (code !== 0 && !answers.includes(code)))
        throw new GitFailed(complaint.trim() || `git ${args[0] ?? ''} failed.`);
      // The input may come from another git, and half of it is no success.
      const inputError = await fed;
      if (inputError instanceof GitFailed) throw inputError;
      return code;
    } finally {
      clearTimeout(timer);
      end();
    }
  }

  /** The fields of a `-z` output, raw. */
  async *fields(args: string[], options?: GitOptions): AsyncGenerator<string> {
    let rest = '';
    for await (const chunk of this.bytes(args, options)) {
      const fields = (rest + chunk.toString('latin1')).split('\0');
      rest = fields.pop() ?? '';
      yield* fields;
    }
  }

  /** For output that is known to be short. */
  async text(args: string[], options?: GitOptions): Promise<string> {
    const chunks = [];
    for await (const chunk of this.bytes(args, options)) chunks.push(chunk);
    return Buffer.concat(chunks).toString().replace(/\n$/, '');
  }

  /** For a command that says no by exit code 1. */
  async agrees(args: string[], options?: GitOptions): Promise<boolean> {
    const output = this.bytes(args, { ...options, answers: [1] });
    for (;;) {
      const next = await output.next();
      if (next.done) return next.value === 0;
    }
  }
}

async function* encoded(text: AsyncIterable<string>): AsyncGenerator<Buffer> {
  for await (const piece of text) yield Buffer.from(piece, 'latin1');
}
