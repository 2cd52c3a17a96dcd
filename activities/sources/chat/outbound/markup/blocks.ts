import { z } from 'zod';

const spanSchema = z.object({
  text: z.string(),
  bold: z.boolean().optional(),
  italic: z.boolean().optional(),
  strike: z.boolean().optional(),
  code: z.boolean().optional(),
  /** Always http or https. */
  href: z.string().optional(),
});
export type Span = z.infer<typeof spanSchema>;

/** An answer as every chat can show it. All text in it is literal, so no markup of the model's reaches a service. */
export const blockSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), spans: z.array(spanSchema), quote: z.boolean() }),
  z.object({ type: z.literal('code'), language: z.string(), text: z.string() }),
  /** The first row is the header. */
  z.object({ type: z.literal('table'), rows: z.array(z.array(z.array(spanSchema))) }),
]);
export type Block = z.infer<typeof blockSchema>;
export type Row = Span[][];

export function literal(text: string, style: Omit<Span, 'text'> = {}): Block {
  return { type: 'text', spans: [{ ...style, text }], quote: false };
}
