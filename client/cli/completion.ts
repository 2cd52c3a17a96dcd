/** What may come at the cursor of a command line. */
import type { Command } from 'commander';
import { STATES } from '../../contract/states';
import { listWithoutAnswers, reading } from './host-access';

const LATEST_TURNS = 100;

/** `words` follow the program's name, and the last is the one being typed. */
export async function candidatesFor(program: Command, words: string[]): Promise<string[]> {
  const typed = words.at(-1) ?? '';
  const all = await allAfter(program, words.slice(0, -1), typed.startsWith('-'));
  return [...new Set(all)].filter((each) => each.startsWith(typed));
}

async function allAfter(command: Command, words: string[], isOption: boolean): Promise<string[]> {
  const below = command.commands.find((each) => each.name() === words[0]);
  if (below) return allAfter(below, words.slice(1), isOption);

  const takesValue = (word: string | undefined): string | undefined =>
    command.options.find(({ required, short, long }) => required && word !== undefined && [short, long].includes(word))
      ?.long;
  const option = takesValue(words.at(-1));
  if (option === '--state') return [...STATES, 'open'];
  if (option === '--conversation') return (await latest()).conversations;
  if (option === '--after') return names();
  if (option !== undefined) return [];
  if (isOption) return [...command.options.flatMap(({ long }) => long ?? []), '--help'];
  if (command.commands.length > 0) return words.length === 0 ? command.commands.map((each) => each.name()) : [];

  const given = words.filter((word, index) => !word.startsWith('-') && takesValue(words[index - 1]) === undefined);
  const argument =
    command.registeredArguments[given.length] ?? command.registeredArguments.find((each) => each.variadic);
  const isOfTurns = command.parent?.parent === null && ['turn', 'name'].includes(argument?.name() ?? '');
  return isOfTurns ? names() : [];
}

async function latest(): Promise<{ conversations: string[]; turns: string[] }> {
  const views = await reading(({ turnkeep }) => listWithoutAnswers(turnkeep, { limit: LATEST_TURNS }));
  return { conversations: views.map(({ conversation }) => conversation), turns: views.map(({ turn }) => turn) };
}

async function names(): Promise<string[]> {
  const { conversations, turns } = await latest();
  return ['last', ...conversations, ...turns];
}
