import { z } from 'zod';

const INPUT = '"input":[';
const Message = z.object({
  input: z.array(z.unknown()),
  previous_response_id: z.string().nullish(),
  generate: z.boolean().nullish(),
});

/** What the backend remembers of one WebSocket: a request there carries only what is new since the last response. */
export class SocketHistory {
  private last: { id: string; items: unknown[] } | null = null;
  private input: unknown[] = [];

  /** `rawBody` is the request with the whole thread in it. A warm-up calls no model. */
  read(text: string): { rawBody: string; isWarmUp: boolean } {
    const { input, previous_response_id: previous, generate } = Message.parse(JSON.parse(text));
    if (previous && previous !== this.last?.id) throw new Error(`This socket has no response ${previous}.`);
    const earlier = previous ? (this.last?.items ?? []) : [];
    this.input = [...earlier, ...input];
    // Spliced in as text, so that the rest stays spelled as it was sent.
    const head = JSON.stringify(earlier).slice(1, -1) + (earlier.length > 0 && input.length > 0 ? ',' : '');
    return { rawBody: text.replace(INPUT, () => INPUT + head), isWarmUp: generate === false };
  }

  completed(id: string, output: unknown[]): void {
    this.last = { id, items: [...this.input, ...output] };
  }
}
