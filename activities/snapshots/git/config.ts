/** What a sealed repository takes from the real one's config: how files are stored, and never a program to run as it is. */
import { shellWord } from '../../../contract/shell-words';
import { refsOf, type Checkout } from './checkout';
import { plainPath } from './run';

export interface Setting {
  key: string;
  value: string;
  /** The file that sets it. */
  file: string;
}

const HARMLESS = new RegExp(
  '^(core\\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode|trustctime|checkstat|excludesfile|attributesfile|' +
    'sharedrepository|sparsecheckout|sparsecheckoutcone)|extensions\\.objectformat|merge\\.(renames|renamelimit|renormalize))$',
);

const OURS: [string, string][] = [
  ['core.repositoryformatversion', '1'],
  ['core.hookspath', '/dev/null'],
  ['core.splitindex', 'false'],
  ['core.untrackedcache', 'false'],
  ['core.safecrlf', 'false'],
  ['core.quotepath', 'false'],
  // A larger file is streamed into the repository, and counts as binary in a diff.
  ['core.bigfilethreshold', '8m'],
  ['core.fsync', 'objects'],
  ['core.fsyncmethod', 'batch'],
];

/** They point our git at the sealed repository. A filter is to see the real one. */
const SEALING_VARIABLES = [
  'GIT_DIR',
  'GIT_WORK_TREE',
  'GIT_INDEX_FILE',
  'GIT_OBJECT_DIRECTORY',
  'GIT_CONFIG_GLOBAL',
  'GIT_CONFIG_NOSYSTEM',
  'GIT_LITERAL_PATHSPECS',
];

export async function readConfig(checkout: Checkout, env: NodeJS.ProcessEnv): Promise<Setting[]> {
  const settings = [];
  let file: string | null = null;
  for await (const field of refsOf(checkout, env).fields(['config', '--list', '-z', '--show-origin'])) {
    if (file === null) {
      file = plainPath(field).replace(/^file:/, '');
      continue;
    }
    const [key = '', ...lines] = plainPath(field).split('\n');
    settings.push({ key, value: lines.length > 0 ? lines.join('\n') : 'true', file });
    file = null;
  }
  return settings;
}

export function valueIn(settings: Setting[], key: string): string | undefined {
  return settings.findLast((setting) => setting.key === key)?.value;
}

/** Without its filter, a file would be stored without Git LFS or without its encryption. So it runs, in the sandbox. */
function confined({ key, value }: Setting, sandbox: string[]): string {
  const unsealed = ['env', ...SEALING_VARIABLES.flatMap((name) => ['-u', name])];
  const command = (script: string): string =>
    [...unsealed, ...sandbox, '/bin/sh', '-c', script, 'filter'].map(shellWord).join(' ');
  if (key.endsWith('.process')) return command(value);
  // Git puts the file's name in the place of %f, and that must stay an argument.
  const script = value.replace(/%[%f]/g, (mark) => (mark === '%f' ? '"$1"' : '%'));
  return `${command(script).replaceAll('%', '%%')} %f`;
}

/** `sandbox` gives the start of a command that runs the rest in the sandbox. */
export function sealedConfig(settings: Setting[], sandbox: () => string[]): string {
  const taken = settings.flatMap((setting): [string, string][] => {
    const { key, value } = setting;
    if (HARMLESS.test(key) || /^filter\..+\.required$/.test(key)) return [[key, value]];
    return /^filter\..+\.(clean|smudge|process)$/.test(key) ? [[key, value && confined(setting, sandbox())]] : [];
  });
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  return [...taken, ...OURS]
    .map(([key, value]) => {
      const [section = '', ...middle] = key.split('.');
      const name = middle.pop() ?? '';
      return `[${section}${middle.length > 0 ? ` ${quoted(middle.join('.'))}` : ''}]\n\t${name} = ${quoted(value)}\n`;
    })
    .join('');
}

export function isPartialClone(settings: Setting[]): boolean {
  return settings.some(({ key }) => /^(extensions\.partialclone|remote\..+\.promisor)$/.test(key));
}
