import { Refusal } from './refusal';

export const NAME = /^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$/;

/** `what` says what the name is for, such as "conversation name". */
export function checkName(what: string, name: string): string {
  if (NAME.test(name)) return name;
  throw new Refusal(
    'invalid',
    `The ${what} ${JSON.stringify(name.slice(0, 80))} is not valid: use up to 64 letters, digits, dots, dashes and underscores, starting with a letter or digit.`,
  );
}

/** The git branch of a conversation that works in a worktree. */
export function branchOf(conversation: string): string {
  return `turnkeep/${conversation}`;
}

export function splitTurnName(turn: string): { conversation: string; id: string } {
  const [conversation, id, ...rest] = turn.split('/');
  if (conversation === undefined || id === undefined || rest.length > 0) {
    throw new Refusal(
      'invalid',
      `${JSON.stringify(turn.slice(0, 140))} is not a turn's name: write <conversation>/<id>.`,
    );
  }
  return { conversation: checkName('conversation name', conversation), id: checkName('turn id', id) };
}

/** Names the turn that was sent last. */
export const LAST = 'last';

/** Refuses what can name nothing, whatever the journal holds. */
export function checkTypedName(name: string): string {
  const parts = name.replace(/\/$/, '').split('/');
  if (parts.length <= 2 && parts.every((part) => NAME.test(part))) return name;
  throw new Refusal(
    'invalid',
    `${JSON.stringify(name.slice(0, 140))} is not a turn's name: write <conversation>/<id>, a conversation, a prefix of either, the number that \`turnkeep ls\` prints, or \`last\`.`,
  );
}
