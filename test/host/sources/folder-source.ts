import { appendFileSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Message } from '../../../activities/journal/replies/outbox';
import { originOf, type SourceOrigin, type StoredTurn } from '../../../activities/journal/store/turns';
import type { Source } from '../../../activities/sources/source';
import type { SourceVerdict } from '../../../contract/facts';
import type { SourceContext } from '../../../worker/sources';

type Ref = { file: string; text: string };

/** Each `NAME.request` in a folder is a request in the conversation NAME. It is answered in `NAME.request.out`. */
export class FolderSource implements Source {
  private readonly taken = new Set<string>();
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly host: SourceContext,
    private readonly folder: string,
  ) {}

  start(): void {
    this.timer = setInterval(() => void this.takeNew().catch((error) => this.host.log.warn(String(error))), 50);
  }

  close(): void {
    clearInterval(this.timer);
  }

  async check(turn: StoredTurn): Promise<SourceVerdict> {
    const { file, text } = refOf(turn);
    if (!existsSync(this.folder)) return 'unreachable';
    if (!existsSync(join(this.folder, file))) return 'deleted';
    return readFileSync(join(this.folder, file), 'utf8') === text ? 'current' : 'edited';
  }

  /** A real source skips a `key` that it already has. This one does not, so that a test sees a second delivery. */
  async deliver(turn: StoredTurn, { kind, text }: Message): Promise<'done' | 'retry'> {
    if (!existsSync(this.folder)) return 'retry';
    appendFileSync(join(this.folder, `${refOf(turn).file}.out`), `${JSON.stringify({ kind, text })}\n`);
    return 'done';
  }

  /** After a restart each file is taken again, which changes nothing: the same id and text are the same turn. */
  private async takeNew(): Promise<void> {
    for (const file of existsSync(this.folder) ? readdirSync(this.folder) : []) {
      if (!file.endsWith('.request') || this.taken.has(file)) continue;
      this.taken.add(file);
      const text = readFileSync(join(this.folder, file), 'utf8');
      await this.host.intake(
        { conversation: basename(file, '.request'), id: '1', text },
        { type: 'folder', source: this.folder, audience: 'private', ref: { file, text } satisfies Ref },
      );
    }
  }
}

function refOf(turn: StoredTurn): Ref {
  return (originOf(turn) as SourceOrigin).ref as Ref;
}
