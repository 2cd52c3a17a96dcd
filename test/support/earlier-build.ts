/** An earlier release, built from this repository's history against today's dependencies. */
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { packageFile } from '../../contract/home';

/** It fails on a ChatGPT login, so its hosts need a custom provider. */
export const FIRST_RELEASE = '8592062';

/** False in a shallow clone. */
export function isInHistory(commit: string) {
  return spawnSync('git', ['cat-file', '-e', `${commit}^{commit}`], { cwd: packageFile('.') }).status === 0;
}

/** Returns the file of that build's command. */
export function commandOf(commit: string) {
  const cwd = packageFile(`node_modules/.cache/turnkeep-${commit}`);
  if (!existsSync(join(cwd, 'dist/workflow-bundle.js'))) {
    mkdirSync(cwd, { recursive: true });
    const input = execFileSync('git', ['archive', commit], { cwd: packageFile('.'), maxBuffer: 2 ** 28 });
    execFileSync('tar', ['-x', '--exclude=test'], { cwd, input });
    const flags = ['--noCheck', '--declaration', 'false'];
    execFileSync(process.execPath, [require.resolve('typescript/bin/tsc'), ...flags], { cwd });
    execFileSync(process.execPath, ['dist/worker/bundle-workflow.js'], { cwd });
  }
  return join(cwd, 'bin/turnkeep');
}
