import { z } from 'zod';
import { parseOrNull } from '../../os/parse-or-null';

/** What Codex itself says in a tool call's output. */
export interface CallOutput {
  aborted: boolean;
  /** Codex tried to run the command and gave an error in place of its result. */
  commandFailed: boolean;
  exitCode: number | null;
  /** The command goes on in the background under this process id. */
  session: string | null;
  /** The script goes on in the background under this id. */
  cell: string | null;
  scriptEnded: boolean;
  /** The results of commands that a script printed whole. */
  printed: { exitCode: number | null; session: string | null }[];
}

const CommandResult = z.object({
  chunk_id: z.string(),
  exit_code: z.number().nullish(),
  session_id: z.number().nullish(),
});

export function readCallOutput(parts: string[]): CallOutput {
  // What follows `Output:` is the command's own text, which must not pass for Codex's word.
  const [header = ''] = (parts[0] ?? '').split('\nOutput:', 1);
  const exitCode = /^Process exited with code (-?\d+)$/m.exec(header)?.[1];
  const results = header.startsWith('Script ') ? parts.flatMap((part) => parseOrNull(CommandResult, part) ?? []) : [];
  return {
    aborted: /^(Wall time.*\n)?aborted( by user.*)?$/.test(header),
    commandFailed: header.startsWith('exec_command failed') && !header.includes('Rejected('),
    exitCode: exitCode === undefined ? null : Number(exitCode),
    session: /^Process running with session ID (\d+)$/m.exec(header)?.[1] ?? null,
    cell: /^Script running with cell ID (\S+)/.exec(header)?.[1] ?? null,
    scriptEnded: /^Script (completed|failed|terminated)\n/.test(header),
    printed: results.map((result) => ({
      exitCode: result.exit_code ?? null,
      session: result.session_id?.toString() ?? null,
    })),
  };
}
