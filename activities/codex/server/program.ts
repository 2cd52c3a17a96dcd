import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { findProgram } from '../../os/processes';

const TARGETS: Record<string, string | undefined> = {
  'linux-x64': 'x86_64-unknown-linux-musl',
  'linux-arm64': 'aarch64-unknown-linux-musl',
  'darwin-x64': 'x86_64-apple-darwin',
  'darwin-arm64': 'aarch64-apple-darwin',
};

let pinned: string | undefined;

/** The native program of the pinned package. Its npm command is a Node wrapper, which would stand between us. */
export function codexProgram(configured: string | null): string {
  if (configured !== null) {
    const found = findProgram(configured);
    if (found) return found;
    throw new Error(`There is no program at ${configured}. Check programs.codex in turnkeep.yaml.`);
  }
  return (pinned ??= pinnedProgram());
}

/** The bubblewrap that comes with the pinned Codex, on Linux. */
export function bundledBwrap(): string {
  return join(codexProgram(null), '../../codex-resources/bwrap');
}

function pinnedProgram(): string {
  const platform = `${process.platform}-${process.arch}`;
  const target = TARGETS[platform];
  if (!target) throw new Error(`Turnkeep has no Codex for ${platform}. Name one as programs.codex in turnkeep.yaml.`);
  const wrapper = dirname(require.resolve('@openai/codex/package.json'));
  const native = dirname(require.resolve(`@openai/codex-${platform}/package.json`, { paths: [wrapper] }));
  const program = join(native, 'vendor', target, 'bin', 'codex');
  if (!existsSync(program)) throw new Error(`Codex is missing at ${program}. Install Turnkeep again.`);
  return program;
}
