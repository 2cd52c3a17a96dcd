import { isUtf8 } from 'node:buffer';
import { existsSync, readFileSync } from 'node:fs';
import { RawJson, scanJson } from '../../contract/json';
import { MAX_BODY_BYTES, MAX_TEXT_CODE_POINTS, METADATA_BOUNDS, SCHEMA_BOUNDS } from '../../contract/jobs/limits';
import { Refusal, messageOf } from '../../contract/refusal';
import { readAtMost, readInputFile } from '../read-input';
import { tell } from './output/terminal';

const MAX_BYTES_PER_CODE_POINT = 4;
const RAW_ARGUMENTS = '/proc/self/cmdline';

/** The text of an argument, or of stdin for `-`, exactly as it was given. */
export async function readText(argument: string): Promise<string> {
  if (argument !== '-') {
    // Node has already put U+FFFD in place of any bad byte, so only the system's copy can tell.
    if (argument.includes('\uFFFD') && existsSync(RAW_ARGUMENTS)) utf8('The text', readFileSync(RAW_ARGUMENTS));
    return argument;
  }
  if (process.stdin.isTTY) tell('Type the text, then Ctrl-D on a line of its own.', 'dim');
  const bytes = await readAtMost(process.stdin, MAX_TEXT_CODE_POINTS * MAX_BYTES_PER_CODE_POINT);
  if (bytes !== null) return utf8('The text on stdin', bytes);
  throw new Refusal(
    'invalid',
    `The text on stdin is over Codex's limit of ${MAX_TEXT_CODE_POINTS.toLocaleString('en-US')} characters. Put it in a file in the workspace, and name that file instead.`,
  );
}

export async function readJsonFile(
  what: 'metadata' | 'schema',
  path: string | undefined,
): Promise<RawJson | undefined> {
  if (path === undefined) return undefined;
  const text = utf8(`The ${what} file ${path}`, await readInputFile(`${what} file`, path, MAX_BODY_BYTES));
  try {
    const outline = scanJson(text, what === 'metadata' ? METADATA_BOUNDS : SCHEMA_BOUNDS);
    // This finds a repeated key, whose line the host could not name.
    const canonical = outline.canonical();
    return new RawJson(outline.asGiven(), canonical);
  } catch (error) {
    throw new Refusal('invalid', `The ${what} file ${path} cannot be used. ${messageOf(error)}`);
  }
}

/** Keeps a byte order mark, which `TextDecoder` would drop. */
function utf8(what: string, bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  throw new Refusal('invalid', `${what} is not valid UTF-8. Save it as UTF-8, or convert it with iconv.`);
}
