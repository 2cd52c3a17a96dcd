import '../../contract/code-cache';
import { CommanderError } from 'commander';
import { Refusal, messageOf } from '../../contract/refusal';
import { EXIT } from './exit-codes';
import { program } from './program';
import { tell } from './output/terminal';

// A reader that has had enough, such as `head`, is no fault, and the exit code still tells how the turn ended.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code === 'EPIPE') return;
  tell(`The output cannot be written: ${messageOf(error)}`, 'red');
  process.exit(EXIT.otherEnding);
});
process.stderr.on('error', () => undefined);

program.parseAsync().catch((error: unknown) => {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? EXIT.ok : EXIT.refused;
  } else {
    tell(messageOf(error), 'red');
    process.exitCode = error instanceof Refusal ? EXIT.refused : EXIT.otherEnding;
  }
});
