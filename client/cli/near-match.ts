import { checkName } from '../../contract/names';
import { Refusal } from '../../contract/refusal';
import { isUnknownRoute } from '../http';
import { reading } from './host-access';
import { yesOrNo } from './yes-or-no';

/** A slip in `-c` would start a new conversation, which writes in the user's own checkout. */
export async function conversationMeant(name: string): Promise<string> {
  const path = `/v1/similar?conversation=${checkName('conversation name', name)}`;
  const similar = await reading(({ connection }) => connection.call<string[]>({ method: 'GET', path })).catch(
    (error: unknown) => {
      if (isUnknownRoute(error)) return [];
      throw error;
    },
  );
  if (similar.length === 0) return name;
  const about = `There is no conversation ${name}. Did you mean ${similar.join(', or ')}?`;
  if (await yesOrNo(about, `Start ${name} as a new one, which works in your own checkout?`)) return name;
  throw new Refusal('invalid', `Nothing was sent. To go on with that conversation, give -c ${similar[0] ?? ''}`);
}
