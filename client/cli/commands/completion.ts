import type { Command } from 'commander';
import { Refusal } from '../../../contract/refusal';
import { candidatesFor } from '../completion';
import { EXIT } from '../exit-codes';
import { print } from '../output/terminal';

/** Each script asks this same command, with the words up to the cursor, and offers files when it gets nothing. */
const SCRIPTS = new Map([
  [
    'bash',
    `_turnkeep() {
  local IFS=$'\\n'
  COMPREPLY=($(turnkeep completion bash -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null))
}
complete -o default -F _turnkeep turnkeep`,
  ],
  [
    'zsh',
    `_turnkeep() {
  local -a found=(\${(f)"$(turnkeep completion zsh -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
compdef _turnkeep turnkeep`,
  ],
  [
    'fish',
    `function __turnkeep
  set -l word (commandline -ct)
  set -l found (turnkeep completion fish -- (commandline -opc)[2..] "$word" 2>/dev/null)
  if set -q found[1]; printf '%s\\n' $found; else; __fish_complete_path "$word"; end
end
complete -c turnkeep -f -a '(__turnkeep)'`,
  ],
]);

export async function run(shell: string, words: string[], _options: unknown, self: Command): Promise<number> {
  const script = SCRIPTS.get(shell);
  if (script === undefined)
    throw new Refusal('invalid', `There is no completion for ${shell}. Name bash, zsh or fish.`);
  for (const line of words.length === 0 ? [script] : await candidatesFor(self.parent ?? self, words)) print(line);
  return EXIT.ok;
}
