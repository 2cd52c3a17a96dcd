import { EXIT } from './exit-codes';
import { tell } from './output/terminal';

/** Ctrl-C ends only this process. `message` says where that leaves things. */
export function onInterrupt(message: string): void {
  process.removeAllListeners('SIGINT').on('SIGINT', () => {
    tell(process.stderr.isTTY ? `\n${message}` : message);
    process.exit(EXIT.interrupted);
  });
}

export function howToReturn(turn: string): string {
  return `  Return to it: turnkeep wait ${turn}\n  Stop it:      turnkeep stop ${turn}`;
}
