import { z } from 'zod';
import { Refusal } from '../../../contract/refusal';
import type { SourceSettings } from '../../../contract/settings';
import type { StoredPart } from '../../journal/replies/parts';
import { type Origin, originOf, type StoredTurn } from '../../journal/store/turns';
import type { HostSettings } from '../../journal/host-settings';

/** Who asked, and where the answer goes. */
export const recipientSchema = z.object({
  sender: z.string(),
  chat: z.string(),
  thread: z.string().nullable(),
  direct: z.boolean(),
  replyTo: z.string(),
});
export type Recipient = z.infer<typeof recipientSchema>;

export function recipientOfPart({ recipient }: StoredPart): Recipient {
  return recipientSchema.parse(JSON.parse(recipient));
}

const seenSchema = z.object({
  id: z.string(),
  thread: z.string().nullable(),
  imageKeys: z.array(z.string()),
  fileKeys: z.array(z.string()).default([]),
});

/** A chat turn's `origin.ref`: the request as it stood in the chat when it was admitted. A stored format. */
const refSchema = recipientSchema.extend({
  messages: z.array(seenSchema.extend({ digest: z.string() })),
  /** An earlier message whose images or files the request has. */
  quoted: seenSchema.nullable(),
});
export type Ref = z.infer<typeof refSchema>;

export function chatOrigin(source: string, ref: Ref): Origin {
  return { type: 'chat', source, audience: ref.direct ? 'private' : 'group', ref };
}

export function isFromChat(turn: StoredTurn): boolean {
  return originOf(turn).type === 'chat';
}

export function chatOf(turn: StoredTurn): { source: string; ref: Ref } {
  const origin = originOf(turn);
  if (origin.type !== 'chat' || !('ref' in origin)) throw new Error(`${turn.name} did not come from a chat.`);
  return { source: origin.source, ref: refSchema.parse(origin.ref) };
}

/** Refuses for a source that has left the config. */
export function settingsOfSource(settings: HostSettings, source: string): SourceSettings {
  const own = settings.sources.get(source);
  if (!own) throw new Refusal('conflict', `The source ${source} has left the config.`);
  return own;
}

export function isAllowed(settings: HostSettings, source: string, sender: string): boolean {
  return settings.sources.get(source)?.allow.includes(sender) ?? false;
}
