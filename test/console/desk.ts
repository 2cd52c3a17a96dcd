import axe from 'axe-core';
import type { Browser, Locator, Page } from 'playwright-core';
import { type Move, patch, say } from '../../testkit';
import { chromiumProgram, launchBrowser, NO_CHROMIUM, newVisitor } from '../support/browser';
import { Rig } from '../support/rig';
import { until } from '../support/until';

export const WIDE = { width: 1280, height: 900 };
export const PHONE = { width: 375, height: 740 };

/** A real host, and a real browser that is signed in to its console. A file's tests share both. */
export class Desk {
  rig!: Rig;
  browser!: Browser;
  page!: Page;
  /** The console's address, without a fragment. */
  url!: string;
  /** Uncaught errors, refusals by the content security policy, dialogs, and requests to another origin. */
  readonly mishaps: string[] = [];

  async open() {
    const config = { agents: { default: { handoffs: ['reviewer'] }, reviewer: {}, ops: { approvals: 'on-request' } } };
    await Promise.all([
      Rig.start({ config }).then((rig) => (this.rig = rig)),
      launchBrowser().then((browser) => (this.browser = browser)),
    ]);
    // A spinner that turns would keep a core busy.
    const { page, link } = await newVisitor(this.browser, this.rig.host, { viewport: WIDE, reducedMotion: 'reduce' });
    [this.page, this.url] = [page, link.split('#')[0]];
    const { origin } = new URL(link);
    page.on('pageerror', (error) => this.mishaps.push(String(error)));
    page.on('console', (line) => /Content Security Policy/i.test(line.text()) && this.mishaps.push(line.text()));
    page.on('request', (request) => new URL(request.url()).origin !== origin && this.mishaps.push(request.url()));
    page.on('dialog', (dialog) => (this.mishaps.push(`A dialog: ${dialog.message()}`), dialog.dismiss()));
    await page.goto(link);
    await this.button('New job').waitFor();
  }

  async go(address: string) {
    await this.page.goto(`${this.url}#/${address}`);
  }

  button(name: string | RegExp, within: Page | Locator = this.page) {
    return within.getByRole('button', { name, exact: true });
  }

  field(name: string | RegExp, within: Page | Locator = this.page) {
    return within.getByLabel(name, { exact: true });
  }

  get dialog() {
    return this.page.getByRole('dialog');
  }

  /** A turn's row in that section of the inbox. */
  row(section: string, text: string) {
    return this.page.getByRole('region', { name: section }).getByRole('listitem').filter({ hasText: text });
  }

  /** Resolves once the text can be seen. */
  async sees(text: string | RegExp, within: Page | Locator = this.page) {
    await within.getByText(text).filter({ visible: true }).first().waitFor();
  }

  /** The conversation that the page shows, once it shows one. */
  async conversation() {
    return (await until(() => /#\/conversation\/([^/]+)/.exec(this.page.url())))[1];
  }

  /** Checks the screen as it is: wide and light, and then on a phone and dark. */
  async expectAccessible() {
    const { page } = this;
    if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(axe.source);
    const look = async () => {
      const { violations } = await window['axe'].run({ resultTypes: ['violations'], preload: false });
      const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
      const tooWide = [...document.querySelectorAll('html, .scroller, dialog')].filter(
        ({ scrollWidth, clientWidth }) => scrollWidth > clientWidth,
      );
      return [
        ...serious.flatMap(({ id, nodes }) =>
          nodes.map(({ html, failureSummary }) => `${id} ${html} ${failureSummary}`),
        ),
        ...tooWide.map(({ tagName, className }) => `Too wide: ${tagName} ${className}`),
      ];
    };
    try {
      expect(await page.evaluate(look)).toEqual([]);
      await Promise.all([page.setViewportSize(PHONE), page.emulateMedia({ colorScheme: 'dark' })]);
      await this.settled();
      expect(await page.evaluate(look)).toEqual([]);
    } finally {
      await Promise.all([page.setViewportSize(WIDE), page.emulateMedia({ colorScheme: 'light' })]);
      await this.settled();
    }
  }

  /** Lists measure their rows in one frame and place them in the next. */
  private settled() {
    return this.page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
  }
}

/** Like `describe`. Without Chromium it says that it skips the tests, or fails where nothing may be skipped. */
export function describeInBrowser(name: string, body: (desk: Desk) => void) {
  const desk = new Desk();
  if (!chromiumProgram) {
    if (process.env.CI || process.env.TURNKEEP_TEST_SKIP_NOTHING)
      return test(name, () =>
        Promise.reject(new Error(`These tests may not be skipped, and they need ${NO_CHROMIUM}.`)),
      );
    process.stderr.write(`Skipped the browser tests "${name}": they need ${NO_CHROMIUM}.\n`);
    return describe.skip(name, () => body(desk));
  }
  describe(name, () => {
    beforeAll(() => desk.open());
    afterEach(async () => {
      if (await desk.dialog.count()) await desk.page.keyboard.press('Escape');
      expect(desk.mishaps.splice(0)).toEqual([]);
    });
    afterAll(() => Promise.all([desk.browser?.close(), desk.rig?.close()]));
    body(desk);
  });
}

export const edit = (text: string): Move => patch(`*** Begin Patch\n${text}\n*** End Patch`);
export const report = (prose: string, block: object) => say(`${prose}\n<turnkeep>${JSON.stringify(block)}</turnkeep>`);
