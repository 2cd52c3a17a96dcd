/** The console in a real Chromium: its first screen, and its two longest lists. */
import Database from 'better-sqlite3';
import type { Browser, Page } from 'playwright-core';
import { homeAt } from '../../contract/home';
import { run, say, type TestHost } from '../../testkit';
import { launchBrowser, newVisitor } from '../support/browser';
import { repositoryAt } from '../support/repository';
import { hostWith } from './big-journal';
import { median, type Row } from './meters';

const ROUNDS = 7;
const MAX_FREEZE_MS = 200;
const [FILES, LINES_EACH] = [20, 500];
const COMMANDS = 2000;

/** From the start of the navigation, with an empty cache and the sign-in, until the first turns have been drawn. */
async function firstScreen(browser: Browser, host: TestHost) {
  const { page, link } = await newVisitor(browser, host);
  await page.addInitScript(`new MutationObserver((_, observer) => {
    if (!document.querySelector('.turn-row')) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => (window.usable = {
      ms: performance.now(),
      bytes: performance.getEntries().reduce((sum, { transferSize = 0 }) => sum + transferSize, 0),
    })));
  }).observe(document, { childList: true, subtree: true })`);
  await page.goto(link);
  const usable = await (await page.waitForFunction(() => window['usable'], null, { polling: 200 })).jsonValue();
  await page.getByRole('heading', { name: 'To review 10,000' }).waitFor();
  await page.context().close();
  return usable as { ms: number; bytes: number };
}

/** Scrolls from the top to the end by a whole screen in every frame, so that no row is ever reused. */
async function scrolled(measure: string, page: Page, lastRow: string): Promise<Row> {
  const frames = await page.locator('.scroller').evaluate(async (list) => {
    const frames: number[] = [];
    list.scrollTop = 0;
    await new Promise(requestAnimationFrame);
    for (let last = performance.now(); list.scrollTop + list.clientHeight < list.scrollHeight - 1;) {
      list.scrollTop += list.clientHeight;
      await new Promise(requestAnimationFrame);
      frames.push(-last + (last = performance.now()));
    }
    return frames;
  });
  await page.getByText(lastRow).last().waitFor();
  const [longest, opening] = [Math.max(...frames), await page.evaluate(() => window['openingTaskMs'])];
  return {
    measure: `The console's longest freeze while scrolling ${measure}`,
    result: `**${longest.toFixed(0)} ms**; median frame ${median(frames).toFixed(0)} ms of ${frames.length}; longest task while it opened ${opening || 'under 50'} ms`,
    target: `under ${MAX_FREEZE_MS} ms`,
    met: longest < MAX_FREEZE_MS,
  };
}

/** Goes to an address, and notes the longest task until `open` has ended. */
async function opened(page: Page, address: string, open: () => Promise<unknown>) {
  await page.evaluate((address) => {
    window['tasks'] = [0];
    new PerformanceObserver((list) =>
      window['tasks'].push(...list.getEntries().map(({ duration }) => duration)),
    ).observe({
      type: 'longtask',
    });
    location.hash = address;
  }, address);
  await open();
  await page.evaluate(async () => {
    await new Promise((resolve) => setTimeout(resolve, 500));
    window['openingTaskMs'] = Math.max(...window['tasks']);
  });
}

/** One real turn that rewrites every line of a repository. Its command's entry in the log is then copied. */
async function largeTurn(host: TestHost) {
  const source = (file: number) =>
    Array.from(
      { length: LINES_EACH },
      (_, line) => `export const value${file}x${line} = compute('before', ${line}, { retries: 3 }); // A remark\n`,
    ).join('');
  const files = Array.from({ length: FILES }, (_, file) => [`src/file${file + 10}.ts`, source(file)]);
  const workspace = repositoryAt(host.workspace('large'), Object.fromEntries(files));
  host.model.script = ({ step }) => (step === 0 ? run('sed -i s/before/after/ src/*; seq 40') : say('Rewritten'));
  const { changes } = await (
    await host.turnkeep.conversation('large').send('Rewrite', { id: '1', workspace })
  ).result();
  if (changes?.insertions !== FILES * LINES_EACH) throw new Error(`The turn changed ${JSON.stringify(changes)}.`);
  const db = new Database(homeAt(host.home).journal);
  db.exec(`WITH RECURSIVE copies(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM copies WHERE n < ${COMMANDS})
    INSERT INTO log (turn, after, at, key, kind, text, output, exitCode, outcome)
    SELECT turn, after, at, key || n, kind, text || ' # ' || n, output, exitCode, outcome FROM copies, log
    WHERE turn = 'large/1' AND kind IN ('command_started', 'command') ORDER BY n, id`);
  db.close();
}

export async function consolePage(): Promise<Row[]> {
  const browser = await launchBrowser();
  const host = await hostWith(10_000).catch((error) => browser.close().then(() => Promise.reject(error)));
  try {
    const loads = [];
    for (let round = 0; round < ROUNDS; round++) loads.push(await firstScreen(browser, host));
    const [kB, times] = [Math.max(...loads.map(({ bytes }) => bytes)) / 1000, loads.map(({ ms }) => ms)];
    const rows: Row[] = [
      {
        measure: "The console's first screen, as transferred: its files and the API's answers",
        result: `**${kB.toFixed(0)} KB**`,
        target: 'under 200 KB',
        met: kB < 200,
      },
      {
        measure: 'The console is usable, with 10,000 finished turns and an empty cache',
        result: `**${median(times).toFixed(0)} ms**; slowest of ${ROUNDS} ${Math.max(...times).toFixed(0)} ms`,
        target: 'under 1 s',
        met: median(times) < 1000,
      },
    ];

    await largeTurn(host);
    const { page, link } = await newVisitor(browser, host);
    await page.goto(link);
    await page.locator('.turn-row').first().waitFor();
    const lastLine = `value${FILES - 1}x${LINES_EACH - 1} `;
    await opened(page, '#/changes/large/1', () => page.locator('.line').first().waitFor());
    rows.push(await scrolled('a 20,000-line diff', page, lastLine));
    await opened(page, '#/conversation/large', () => page.getByRole('button', { name: '2,000 commands' }).click());
    rows.push(await scrolled('a turn with 2,000 commands, unfolded', page, `# ${COMMANDS}`));
    return rows;
  } finally {
    await Promise.all([browser.close(), host.close()]);
  }
}
