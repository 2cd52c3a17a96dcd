/** The parameters of Codex's requests. `generate-types.ts` has the installed Codex write these types at each build. */
import type { ClientRequest } from '../../../generated/codex/ClientRequest';

export type Method = ClientRequest['method'];
export type Params<M extends Method> = Extract<ClientRequest, { method: M }>['params'];

/** The methods whose reply comes in pages. */
export type ListMethod = { [M in Method]: 'cursor' extends keyof Params<M> ? M : never }[Method];

export type Reviewer = NonNullable<Params<'turn/start'>['approvalsReviewer']>;
export type Input = Params<'turn/start'>['input'][number];

/** What a thread can be given both as it starts and as it is resumed. */
export type ThreadSettings = Pick<Params<'thread/start'>, keyof Params<'thread/start'> & keyof Params<'thread/resume'>>;
