/** How a message becomes parts, and a stored part something that a service can send. */
import { z } from 'zod';
import type { Piece, StoredPart } from '../../../journal/replies/parts';
import type { Blobs } from '../../../journal/store/blobs';
import { ChatError } from '../chat-error';
import { digestOf, type Part } from '../service';
import { type Button, buttonsOf, dataOf } from './buttons';
import { type Block, blockSchema, literal } from './markup/blocks';
import { splitBlocks } from './markup/split';

/** An answer that would take more messages comes as its opening and a file. */
const MAX_MESSAGES = 3;
/** Every service takes this much. */
export const MAX_SENT_FILE_BYTES = 20 * 2 ** 20;

export interface Outgoing {
  blocks: Block[];
  /** The text of an answer, for a file if it is long. */
  markdown?: string;
  /** Follows the blocks, and stays in the chat when those go into a file. */
  footer?: Block[];
  file?: { name: string; bytes: Buffer };
  buttons?: Button[];
  /** A reply to it answers its turn's question. */
  asks?: boolean;
}

const fileSchema = z.object({ name: z.string(), blob: z.string(), bytes: z.number() });

type Fits = (blocks: Block[]) => boolean;

export function piecesOf(outgoing: Outgoing, fits: Fits, blobs: Blobs): Piece[] {
  const { blocks, markdown, footer = [], file, buttons = [], asks } = outgoing;
  const asFile = (name: string, bytes: Buffer, otherwise: Block[]): Piece => ({
    blocks: JSON.stringify(otherwise),
    file: JSON.stringify({ name, ...blobs.put(bytes) }),
  });
  if (file) return [asFile(file.name, file.bytes, [])];

  let pieces = textPieces([...blocks, ...footer], fits);
  if (pieces.length > MAX_MESSAGES && markdown !== undefined && Buffer.byteLength(markdown) <= MAX_SENT_FILE_BYTES) {
    const note = literal('The whole answer follows as a file.', { italic: true });
    const [opening = [], ...rest] = splitBlocks(blocks, (some) => fits([...some, note]));
    const whole = asFile('answer.md', Buffer.from(markdown), rest.flat());
    pieces = [...textPieces([...opening, note], fits), whole, ...textPieces(footer, fits)];
  }
  const last = pieces.findLast((piece) => !piece.file);
  return pieces.map((piece) => ({
    ...piece,
    asks: asks ? 1 : 0,
    buttons: piece === last && buttons.length > 0 ? JSON.stringify(buttons) : null,
  }));
}

export function textPieces(blocks: Block[], fits: Fits): Piece[] {
  return splitBlocks(blocks, fits).map((some) => ({ blocks: JSON.stringify(some) }));
}

export function blocksOfPart({ blocks }: StoredPart): Block[] {
  return blockSchema.array().parse(JSON.parse(blocks));
}

export function sendable(part: StoredPart, blobs: Blobs): Part {
  const key = digestOf(part.owner, part.key, String(part.round), String(part.plain)).slice(0, 32);
  const buttons = buttonsOf(part).map(({ label }, index) => ({ label, data: dataOf(part, index) }));
  if (part.file === null) return { key, blocks: blocksOfPart(part), plain: part.plain === 1, buttons };
  const { name, ...blob } = fileSchema.parse(JSON.parse(part.file));
  if (!blobs.isWhole(blob)) throw new ChatError('refused', 'its copy on the host is missing or damaged');
  // The name is all by which a file can be found again.
  const file = { name: name.replace(/\.\w+$/, `-${key.slice(0, 6)}$&`), bytes: blobs.get(blob) };
  return { key, blocks: [], plain: false, file };
}
