import { type CodexHomeOptions, TestHost, type TestHostOptions, writeCodexHome } from '../../testkit';

/**
 * For a test of what follows once Codex has given up. The built-in provider's retries cannot be turned off, and take
 * half a minute for each failed run. `test/host/stock/failures.test.ts` sits through them.
 */
export const NO_RETRIES: CodexHomeOptions = { provider: 'custom' };

/** A host on the stock route, unless the test says otherwise. */
export function prepareHost({ codex, ...options }: TestHostOptions = {}) {
  return TestHost.prepare({ ...options, codex: { provider: 'stock', ...codex } });
}

export function startHost({ codex, ...options }: TestHostOptions = {}) {
  return TestHost.start({ ...options, codex: { provider: 'stock', ...codex } });
}

/** Replaces the user's `config.toml`, and logs in again. */
export function configureCodex({ codexHome, model }: TestHost, extraToml = '') {
  writeCodexHome(codexHome, model, { provider: 'stock', extraToml });
}
