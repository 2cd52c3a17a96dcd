/** Each command, with its arguments and what it does. */
export const COMMANDS = {
  ls: ['', 'the turns of this chat'],
  stop: ['[#N | all]', 'end a turn'],
  resume: ['[#N] [TEXT]', 'go on with a turn that is held or waiting'],
  approve: ['[ID]', 'allow what Codex asks'],
  deny: ['[ID]', 'refuse it'],
  diff: ['[#N]', 'what was changed, as a file'],
  log: ['[#N]', 'what a turn did, as a file'],
  merge: ['[#N]', "land a conversation's work"],
  discard: ['[#N]', "throw a conversation's work away"],
  resend: ['[#N]', 'send again what may not have arrived'],
  new: ['', 'start a new conversation'],
  use: ['AGENT', 'start one with another agent'],
  help: ['', 'this list'],
} as const;
export type CommandName = keyof typeof COMMANDS;

export function isCommandName(word: string): word is CommandName {
  return Object.hasOwn(COMMANDS, word);
}
