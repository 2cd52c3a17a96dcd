/** Part of the build: makes `dist/console/` from `client/console/`, so that users install none of the page's libraries. */
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build, type Metafile } from 'esbuild';
import { packageFile } from '../contract/home';

const SOURCE = packageFile('client/console');
const TARGET = packageFile('dist/console');

async function bundle(): Promise<void> {
  const { outputFiles, metafile } = await build({
    absWorkingDir: SOURCE,
    entryPoints: ['main.tsx', 'styles/console.css', 'icon.svg'],
    outdir: join(TARGET, 'assets'),
    entryNames: '[name]-[hash]',
    chunkNames: '[name]-[hash]',
    loader: { '.svg': 'copy' },
    bundle: true,
    splitting: true,
    minify: true,
    format: 'esm',
    target: ['chrome123', 'firefox120', 'safari17.5'],
    legalComments: 'none',
    metafile: true,
    write: false,
  });
  rmSync(TARGET, { recursive: true, force: true });
  for (const { path, contents } of outputFiles) write(path, contents);
  write(join(TARGET, 'index.html'), pageOf(metafile));
  write(join(TARGET, 'licences.txt'), licencesOf(metafile));
}

function write(path: string, content: string | Uint8Array): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  writeFileSync(`${path}.gz`, gzipSync(content, { level: 9 }));
}

/** The page names every chunk that the first screen needs, so that the browser fetches them side by side. */
function pageOf({ outputs }: Metafile): string {
  const href = (output: string): string => relative(TARGET, join(SOURCE, output));
  const outputOf = (start: string): string => {
    const found = Object.keys(outputs).find((output) => href(output).startsWith(`assets/${start}-`));
    if (found === undefined) throw new Error(`The bundle has no ${start}.`);
    return found;
  };
  const needed = outputs[outputOf('main')]?.imports.filter(({ kind }) => kind === 'import-statement') ?? [];
  const tags = [
    `<link rel="icon" href="${href(outputOf('icon'))}" />`,
    `<link rel="stylesheet" href="${href(outputOf('console'))}" />`,
    ...needed.map(({ path }) => `<link rel="modulepreload" href="${href(path)}" />`),
    `<script type="module" src="${href(outputOf('main'))}"></script>`,
  ];
  return readFileSync(join(SOURCE, 'index.html'), 'utf8').replace('<!-- assets -->', tags.join('\n    '));
}

/** Libraries with the same notice share one copy of it. */
function licencesOf({ inputs }: Metafile): string {
  const folders = Object.keys(inputs).flatMap((input) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input) ?? []);
  const libraries = new Map<string, string[]>();
  for (const folder of [...new Set(folders)].sort().map((each) => join(SOURCE, each))) {
    const manifest = readFileSync(join(folder, 'package.json'), 'utf8');
    const { name, version, license } = JSON.parse(manifest) as Record<'name' | 'version' | 'license', string>;
    const file = readdirSync(folder).find((each) => /^(licen[cs]e|unlicense)/i.test(each));
    const notice = file === undefined ? `Licence: ${license}` : readFileSync(join(folder, file), 'utf8').trim();
    libraries.set(notice, [...(libraries.get(notice) ?? []), `${name} ${version}`]);
  }
  const sections = [...libraries].map(([notice, names]) => `${names.join('\n')}\n\n${notice}\n`);
  return ["Turnkeep's console contains these libraries.\n", ...sections].join(`\n${'-'.repeat(80)}\n\n`);
}

void bundle();
