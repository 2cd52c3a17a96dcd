/**
 * Keeps V8's compiled code from one start of a program to the next. Finding and compiling its modules is otherwise
 * most of a start. Each program imports this before anything else, and the SDK never does.
 *
 * The cache is inside the package, so whoever can change it could change the code too. Without it, a start is only slower.
 */
import { lstatSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import Module from 'node:module';
import { dirname, join, resolve } from 'node:path';
import { Script } from 'node:vm';
import type * as Threads from 'node:worker_threads';
import { crc32 } from 'node:zlib';

const FOLDER = join(__dirname, '../.code-cache');
/** By then a start is over, and the functions that it called are compiled too. */
const SAVE_AFTER_MS = 1500;
const CHECKSUM_BYTES = 4;
const WRAPPER = '(function (exports, require, module, __filename, __dirname) {';
/** Code from a cache cannot use `import()`, and the wrapper cannot go before `#!`. */
const UNFIT = /^#!|^(?!\s*(\*|\/[/*])).*\bimport\(/m;

interface Loader {
  enableCompileCache?: (folder: string) => unknown;
  flushCompileCache?: () => void;
  _resolveFilename: (request: string, parent?: Partial<Module>, isMain?: boolean, options?: object) => string;
  prototype: { _compile: (this: Module, source: string, file: string, format?: string) => unknown };
}

const loader = Module as unknown as Loader;
const unsaved: (() => void)[] = [];
let saving: NodeJS.Timeout | undefined;

function save(): void {
  try {
    if (unsaved.length > 0) mkdirSync(FOLDER, { recursive: true });
    for (const write of unsaved) write();
  } catch {
    // The package may be read-only, or the disk full.
  }
  unsaved.length = 0;
}

/** V8 checks neither its data nor the source's text. One checksum covers both, so a torn or outdated entry is not used. */
function readEntry(entry: string, sourceSum: number): Buffer | undefined {
  try {
    const bytes = readFileSync(entry);
    const data = bytes.subarray(CHECKSUM_BYTES);
    return bytes.readUInt32BE() === crc32(data, sourceSum) ? data : undefined;
  } catch {
    return undefined;
  }
}

function writeEntry(entry: string, sourceSum: number, data: Buffer): void {
  const checksum = Buffer.alloc(CHECKSUM_BYTES);
  checksum.writeUInt32BE(crc32(data, sourceSum));
  writeFileSync(entry, Buffer.concat([checksum, data]));
}

/** Null for a module that is better left to Node. */
function compile(source: string, filename: string): Script | null {
  const name = crc32(process.version + filename);
  const entry = `${FOLDER}/${name}`;
  const sourceSum = crc32(source, name);
  const cachedData = readEntry(entry, sourceSum);
  if (cachedData === undefined && source.includes('import(') && UNFIT.test(source)) return null;
  try {
    const script = new Script(`${WRAPPER}${source}\n})`, { filename, cachedData, columnOffset: -WRAPPER.length });
    if (cachedData === undefined || script.cachedDataRejected) {
      unsaved.push(() => writeEntry(entry, sourceSum, script.createCachedData()));
      saving = saving?.refresh() ?? setTimeout(save, SAVE_AFTER_MS).unref();
    }
    return script;
  } catch {
    return null;
  }
}

function cacheCompiledCode(): void {
  const { _compile: compileAfresh } = loader.prototype;
  loader.prototype._compile = function (source, file, format) {
    const script = format === 'module' ? null : compile(source, file);
    if (script === null) return compileAfresh.call(this, source, file, format);
    const ownRequire = Object.assign((id: string): unknown => this.require(id), require, {
      resolve: (id: string, options?: object) => loader._resolveFilename(id, this, false, options),
    });
    const run = script.runInThisContext() as (...args: unknown[]) => unknown;
    return run.call(this.exports, this.exports, ownRequire, this, file, dirname(file));
  };
  process.on('exit', save);
}

/** Most requests name a file nearby. For each, Node 20 looks for a package.json and for links in every folder above. */
function resolveNeighboursDirectly(): void {
  const { _resolveFilename: search } = loader;
  loader._resolveFilename = (request, parent, isMain, options) => {
    if (parent?.filename && options === undefined && /^\.\.?\/.*[^./]$/.test(request)) {
      const file = resolve(dirname(parent.filename), /\.c?js$/.test(request) ? request : `${request}.js`);
      if (file in require.cache || lstatSync(file, { throwIfNoEntry: false })?.isFile()) return file;
    }
    return search.call(loader, request, parent, isMain, options);
  };
}

/** Temporal's worker runs workflows on a thread that loads most of its SDK again, and takes no options for it. */
export function cacheInThreads(): void {
  if (loader.enableCompileCache || process.execArgv.length > 0) return;
  const threads = module.require('node:worker_threads') as { Worker: typeof Threads.Worker };
  threads.Worker = class extends threads.Worker {
    constructor(file: string | URL, options?: Threads.WorkerOptions) {
      super(file, { execArgv: ['--require', __filename], ...options });
    }
  };
}

// Node 22 has a cache of its own. So the private parts of the loader are used only in a version that no longer changes.
if (loader.enableCompileCache) {
  loader.enableCompileCache(FOLDER);
  setTimeout(() => loader.flushCompileCache?.(), 2 * SAVE_AFTER_MS).unref();
} else if (process.versions.node.startsWith('20.')) {
  cacheCompiledCode();
  resolveNeighboursDirectly();
}
