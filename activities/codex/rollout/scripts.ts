import { z } from 'zod';
import { parseOrNull } from '../../os/parse-or-null';

export interface ItemlessCommand {
  command: string | null;
  exitCode: number | null;
}

/**
 * Code-mode scripts whose lives overlapped, and the items that appeared meanwhile. Codex links no item to its script,
 * so what left no item is found by counting. A call that was never reached counts too, since it looks like one that
 * failed at once. A call that a loop repeats is seen once, unless its result was printed.
 */
export class ScriptGroup {
  readonly sources: string[] = [];
  readonly printedExitCodes: number[] = [];
  /** The exit code of each command that left an item or a session, by process id. */
  readonly commands = new Map<string, number | null>();
  patches = 0;

  /** Until the scripts have `ended`, a call in their source may not have been reached. */
  itemlessCommands(ended: boolean): ItemlessCommand[] {
    // Only a command that fails can go without an item.
    const exitCodes: (number | null)[] = this.printedExitCodes.filter((code) => code !== 0);
    for (const code of this.commands.values()) {
      if (exitCodes.includes(code)) exitCodes.splice(exitCodes.indexOf(code), 1);
    }
    const calls = this.callsTo('exec_command');
    // Codex turns the shell command `apply_patch` into a patch.
    const shellPatches = Math.max(0, this.patches - this.callsTo('apply_patch'));
    while (ended && exitCodes.length < calls - this.commands.size - shellPatches) exitCodes.push(null);
    const command = calls === 1 ? literalCommand(this.sources.join('\n')) : null;
    return exitCodes.map((exitCode) => ({ command, exitCode }));
  }

  itemlessPatches(ended: boolean): number {
    return ended ? Math.max(0, this.callsTo('apply_patch') - this.patches) : 0;
  }

  /** A script goes by its command, if that is its only call of a tool and cannot be one that has ended. */
  textOf(source: string): string {
    const isItsCommand = toolsIn(source).length === 1 && [...this.commands.values()].every((code) => code === null);
    return (isItsCommand ? literalCommand(source) : null) ?? source;
  }

  private callsTo(tool: string): number {
    return this.sources.flatMap(toolsIn).filter((name) => name === tool).length;
  }
}

function literalCommand(source: string): string | null {
  const literal = /tools\.exec_command\(\{\s*"?cmd"?:\s*("(?:[^"\\]|\\.)*")\s*[,}]/.exec(source);
  return parseOrNull(z.string(), literal?.[1] ?? '');
}

export function toolsIn(source: string): string[] {
  return source.match(/(?<=tools\.)\w+(?=\()/g) ?? [];
}
