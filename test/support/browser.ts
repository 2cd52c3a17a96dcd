/** The machine's own Chromium, for the console's tests and its benchmark. */
import { accessSync, constants } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, type BrowserContextOptions, chromium } from 'playwright-core';
import type { TestHost } from '../../testkit';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome'];

export const NO_CHROMIUM = 'Chromium, which is neither on PATH nor named by TURNKEEP_TEST_CHROMIUM';

function isProgram(path: string) {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

export const chromiumProgram =
  process.env.TURNKEEP_TEST_CHROMIUM ||
  (process.env.PATH ?? '')
    .split(delimiter)
    .flatMap((folder) => NAMES.map((name) => join(folder, name)))
    .find(isProgram);

/** It can reach nothing but this machine's loopback address. */
export function launchBrowser() {
  if (!chromiumProgram) throw new Error(`This needs ${NO_CHROMIUM}.`);
  const args = ['--no-proxy-server', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1', '--disable-gpu'];
  return chromium.launch({ executablePath: chromiumProgram, args });
}

/** A browser profile of its own, which has not been to the console yet, and a link that signs it in. */
export async function newVisitor(browser: Browser, host: TestHost, options: BrowserContextOptions = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 900 }, ...options });
  // A bound for a hung test.
  context.setDefaultTimeout(60_000);
  return { page: await context.newPage(), link: (await host.turnkeep.consoleLink()).url };
}
