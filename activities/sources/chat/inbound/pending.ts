import { z } from 'zod';
import { chatMessageSchema } from '../service';

/** A message as the inbox keeps it until it is taken. */
export const storedSchema = chatMessageSchema
  .extend({
    /** It was first seen to mention the bot when it had been edited. */
    isLateMention: z.boolean().optional(),
    /** The first release's word for anything unread. */
    unsupported: z.boolean().optional(),
  })
  .transform(({ unsupported, ...message }) => (unsupported ? { ...message, unread: ['an attachment'] } : message));

export type Pending = z.infer<typeof storedSchema> & { receivedAtMs: number };
