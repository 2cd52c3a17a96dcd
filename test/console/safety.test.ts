/** The console with hostile text, a host that is away, a lost answer, a refusal and an ended session. */
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { homeAt } from '../../contract/home';
import { hang, run, say } from '../../testkit';
import { newVisitor } from '../support/browser';
import { repositoryAt } from '../support/repository';
import { until } from '../support/until';
import { describeInBrowser, edit, report } from './desk';

describeInBrowser("the console's safety", (desk) => {
  /** Another origin on this machine, as an agent's dev server is. */
  const visits: { url?: string; cookie?: string }[] = [];
  const neighbour = createServer(({ url, headers: { cookie } }, response) => {
    visits.push({ url, cookie });
    response
      .setHeader('content-type', 'text/html')
      .end(`<link rel="icon" href="data:,"><iframe src="${desk.url}"></iframe>`);
  });
  let other: string;
  beforeAll(async () => {
    await once(neighbour.listen(0, '127.0.0.1'), 'listening');
    other = `http://127.0.0.1:${(neighbour.address() as AddressInfo).port}`;
  });
  afterEach(() => void visits.splice(0));
  afterAll(() => void neighbour.close());

  /** It has no slash, so it can also name a file. */
  const tag = (field: string) => `<img class=planted src=${field} onerror=alert(1)>`;

  async function expectText(...fields: string[]) {
    for (const field of fields) await desk.sees(tag(field));
    const planted = await desk.page.locator('body :is(.planted, script, iframe, style, img)').count();
    const links = await desk.page.locator('a[href]').evaluateAll((all) => all.map((a) => a.getAttribute('href')));
    expect([planted, links.filter((href) => !/^(#\/|http:\/\/|licences\.txt$)/.test(href!)), visits]).toEqual([
      0,
      [],
      [],
    ]);
  }

  test('what a user, a model or a command wrote stays text on every screen', async () => {
    const { page, rig } = desk;
    const markdown = [
      tag('answer'),
      `<script>alert(1)</script><iframe src="${other}/frame"></iframe><style>*{display:none}</style>`,
      `![remote](${other}/image.png) ![own](/v1/status) [allowed](${other}/page)`,
      '[a](javascript:alert(1)) [b](JaVaScRiPt&colon;alert(1)) [c](data:text/html,x) [d](file:///x) [e](mailto:a@b.example)',
      `[f](${other.slice('http:'.length)}) [g](/v1/status) [h](#code=x) <vscode://open>`,
      `\`\`\`constructor\n${tag('code')}\n\`\`\``,
      'w'.repeat(400),
    ].join('\n\n');
    const story = rig.story(
      [say(tag('message'), { phase: 'commentary' }), edit(`*** Add File: ${tag('file')}.html\n+${tag('line')} \u202e`)],
      run(`printf '\\033[31m<img class=planted src=%s onerror=alert(1)>' output # ${tag('command')}`),
      run(`true # ${tag('subject')}`, { escalate: tag('reason') }),
      say(markdown),
      report('Asking', { question: `${tag('question')}\n- ${tag('option')}\n- No` }),
    );
    const workspace = repositoryAt(rig.host.workspace(tag('folder')));
    const options = { workspace, worktree: true, agent: 'ops' };
    await rig.turnkeep.schedules.add('hostile', { cron: '0 3 1 1 *', text: tag('schedule') });
    await story.send(`${tag('request')} ${story.name}`, { ...options, until: `echo '${tag('check')}'` });
    await expectText('request', 'subject', 'reason', 'folder');
    await desk.field(/If you deny it/).fill(tag('note'));
    await desk.button('Deny').press('Enter');
    await expectText('answer');

    await page.setViewportSize({ width: 1280, height: 1600 });
    await page.getByRole('link', { name: tag('request') }).press('Enter');
    // By keyboard, since each step that unfolds moves the next.
    for (const step of [/printf/, /^Edited/, /^Check/]) await desk.button(step).press('Enter');
    await expectText('request', 'message', 'file', 'command', 'output', 'subject', 'answer', 'code', 'check');
    const links = await page
      .locator('.answer a')
      .evaluateAll((all: HTMLAnchorElement[]) => all.map((a) => `${a.href} ${a.rel}`));
    expect(links).toEqual([`${other}/image.png noopener noreferrer`, `${other}/page noopener noreferrer`]);
    await desk.expectAccessible();

    await page.getByRole('link', { name: /^Changes/ }).click();
    await desk.button('Comment on line 1').click();
    await desk.field(/^Comment on <img/).fill(tag('comment'));
    await expectText('file', 'line');
    await desk.sees('‹U+202E›');
    await desk.button('Send 1 comment').click();
    await desk.field('Summary').fill(tag('summary'));
    await expectText('file', 'line', 'check');
    await desk.button('Send', desk.dialog).click();
    await expectText('question', 'option', 'comment', 'summary');
    await desk.go('host');
    await expectText('schedule');
    await desk.go('');
    await expectText('question', 'option');
    await desk.field('Filter by text').fill(tag('filter'));
    await desk.button('Clear the filter').click();
    story.responses = [say('Chosen')];
    await desk.button(tag('option')).click();
    await desk.sees('Chosen');
    expect(story.requests.at(-1)!.texts).toContain(tag('option'));
  });

  test('the browser runs no inline script, loads from no other origin, and frames the page for nobody', async () => {
    const { page, link } = await newVisitor(desk.browser, desk.rig.host);
    const answers: Promise<string>[] = [];
    page.on('requestfinished', (request) =>
      answers.push(
        request
          .response()
          .then((each) => each!.text())
          .catch(() => ''),
      ),
    );
    await page.goto(link);
    await page.getByRole('heading', { name: 'Inbox' }).waitFor();
    const outcomes = await page.evaluate(async (other) => {
      document.body.append(Object.assign(document.createElement('script'), { textContent: 'window.ran = true' }));
      await Promise.allSettled([
        Object.assign(new Image(), { src: other }).decode(),
        fetch(other, { mode: 'no-cors' }),
      ]);
      return { ran: 'ran' in window, kept: JSON.stringify(localStorage) };
    }, other);
    expect([outcomes.ran, visits]).toEqual([false, []]);
    const seen = outcomes.kept + (await Promise.all(answers)).join();
    expect(seen).toContain('session_');
    expect(seen).not.toContain(readFileSync(homeAt(desk.rig.host.home).token, 'utf8').trim());

    await page.goto(other);
    expect(visits.splice(0)).toEqual([{ url: '/', cookie: undefined }]);
    expect(page.frames()[1].url()).toMatch(/^chrome-error:/);

    await page.goto(desk.url);
    await page.evaluate(() => localStorage.clear());
    await page.goto('about:blank');
    await page.goto(link);
    await desk.sees('This link has been used', page);
    await page.context().close();
  });

  test('a refused job says why and keeps its text, and a retry after a lost answer is the same turn', async () => {
    const { page, rig } = desk;
    const story = rig.story(say('Ran once'));
    const text = `Retry ${story.name}`;
    await desk.button('New job').click();
    await desk.field('Request').fill(text);
    await desk.field('Repository').fill(`${story.workspace}/${tag('missing')}`);
    await desk.field('In its own worktree').uncheck();
    await desk.button('Start job').click();
    await desk.sees(tag('missing'), desk.dialog.getByRole('alert'));
    await expectText();
    expect(await desk.field('Request').inputValue()).toBe(text);

    // The host takes each request, and its answers are lost until the page has been loaded again.
    let sent = 0;
    await page.route('**/v1/turns', async (route) => {
      await route.fetch();
      sent++;
      await route.abort().catch(() => undefined);
    });
    await desk.field('Repository').fill(story.workspace);
    await desk.button('Start job').click();
    await desk.sees('This is sent as soon as it is back');
    await until(() => sent >= 2);
    await page.reload();
    await page.unrouteAll({ behavior: 'wait' });
    await desk.button('New job').click();
    await desk.button('Start job').click();
    await desk.conversation();
    await desk.sees('Ran once');
    const turns = (await rig.turnkeep.list()).filter(({ conversation }) => conversation.startsWith('retry-'));
    expect([turns.length, story.requests.length]).toEqual([1, 1]);
  });

  test('a double click on a button that another takes the place of acts once', async () => {
    const { page, rig } = desk;
    const escalated = (file: string) => run(`touch ${file}`, { escalate: 'It is outside' });
    const story = rig.story(escalated('first'), escalated('other'), say('Done'));
    const turn = await story.send('Ask twice', { agent: 'ops' });
    await desk.go('');
    const row = desk.row('Needs you', 'Ask twice');
    await desk.button('Approve', row).click();
    await desk.sees('touch other', row);
    const { id } = (await turn.show()).approval!;
    // The second half of that click comes when the next approval is there already.
    await desk.button('Approve', row).hover();
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    expect([await desk.button('Approve', row).isEnabled(), (await turn.show()).approval?.id]).toEqual([true, id]);
    await desk.button('Deny', row).click();
    await desk.row('To review', 'Ask twice').waitFor();
    expect(readFileSync(`${story.workspace}/first`, 'utf8')).toBe('');
    expect(() => readFileSync(`${story.workspace}/other`)).toThrow('ENOENT');
  });

  test('a click that was aimed at one approval does not land on another that has just taken its place', async () => {
    const { rig } = desk;
    const ask = async (title: string) => {
      const story = rig.story(run('echo ran > file', { escalate: 'It is outside' }), say('Done'));
      return { story, turn: await story.send(title, { agent: 'ops' }), row: desk.row('Needs you', title) };
    };
    await desk.go('');
    const meant = await ask('The meant one');
    await desk.button('Approve', meant.row).hover();
    const click = await desk.button('Approve', meant.row).evaluateHandle((aimedAt) => {
      const { x, y, width, height } = aimedAt.getBoundingClientRect();
      const list = aimedAt.closest('ul')!;
      const done = new Promise((resolve) => {
        const observer = new MutationObserver(() => {
          const [newcomer, pushedDown] = list.querySelectorAll('.primary');
          if (!pushedDown) return;
          observer.disconnect();
          (document.elementFromPoint(x + width / 2, y + height / 2) as HTMLElement).click();
          resolve({
            tookItsPlace: newcomer !== aimedAt && Math.abs(newcomer.getBoundingClientRect().y - y) < height / 2,
            pushedDown: getComputedStyle(pushedDown).pointerEvents,
          });
        });
        observer.observe(list, { childList: true });
      });
      return { done };
    });
    const newcomer = await ask('The newcomer');
    expect(await click.evaluate(({ done }) => done)).toEqual({ tookItsPlace: true, pushedDown: 'none' });
    await desk.sees('so nothing was done');

    await desk.button('Deny', newcomer.row).click();
    await newcomer.row.waitFor({ state: 'detached' });
    await desk.button('Approve', meant.row).click();
    await Promise.all([meant.turn.result(), newcomer.turn.result()]);
    expect([meant.story.lines('file'), newcomer.story.lines('file')]).toEqual([['ran'], []]);
  });

  test('a long inbox and a long conversation are read a page at a time', async () => {
    const { page, rig } = desk;
    const story = rig.story(hang());
    const titles = Array.from({ length: 31 }, (_, index) => `Page ${index + 1}.`);
    await desk.go('host');
    const turns = [];
    for (const title of titles) turns.push(await story.send(title));
    // The first is stopped last, so that the others cost no run.
    for (const some of [turns.slice(1), turns.slice(0, 1)])
      await Promise.all(some.map((turn) => turn.stop().then(() => turn.result())));

    await desk.go('');
    await desk.field('Filter by text').fill(story.name);
    const rowsAre = (shown: string[]) =>
      until(async () => (await page.locator('.turn-title').allTextContents()).reverse().join() === shown.join());
    await rowsAre(titles.slice(1));
    await desk.button('Show more').press('Enter');
    await rowsAre(titles);
    expect(await desk.button('Show more').count()).toBe(0);

    await page.getByRole('link', { name: 'Page 1.' }).press('Enter');
    await desk.sees('Page 1.', page.locator('.asked'));
    await page.getByRole('link', { name: 'Show the latest turns' }).press('Enter');
    for (const first of ['Page 22.', 'Page 12.']) {
      await page.getByRole('heading', { name: first }).waitFor();
      await desk.button('Show earlier turns').press('Enter');
    }
    await page.getByRole('heading', { name: 'Page 2.' }).waitFor();
    await desk.go('');
    await desk.field('Filter by text').fill('');
  });

  test('a host that is away is named, and what was typed is sent once when it is back', async () => {
    const { page, rig } = desk;
    const story = rig.story(say('Before'), say('After'));
    await (await story.send()).result();
    await desk.go(`conversation/${story.name}`);
    await desk.field('Message').fill('Typed before');
    await rig.host.kill('host');
    try {
      await desk.sees('The host is away');
      await desk.button('Send').click();
      await desk.sees('This is sent as soon as it is back');
      await desk.expectAccessible();
      await desk.button('Stop trying').click();
      await desk.button('Stop trying').waitFor({ state: 'detached' });
      expect(await desk.field('Message').inputValue()).toBe('Typed before');
      await desk.field('Message').fill('Typed meanwhile');
      await desk.button('Send').click();
      await desk.sees('This is sent as soon as it is back');
    } finally {
      await rig.host.up();
    }
    await desk.sees(/^After$/);
    await page.getByRole('alert').first().waitFor({ state: 'detached' });
    expect(story.requests.map(({ lastText }) => lastText)).toEqual(['Do the work', 'Typed meanwhile']);
    expect(await desk.field('Message').inputValue()).toBe('');
  });

  test('an ended session says so at once, and the tab goes on with its draft after a sign-in elsewhere', async () => {
    const { page, rig } = desk;
    const story = rig.story(say('Private'));
    await (await story.send()).result();
    await desk.go(`conversation/${story.name}`);
    await desk.field('Message').fill('Half a thought');
    await desk.sees('Private');
    await rig.turnkeep.endConsoleSessions();
    await desk.sees('You are signed out');
    expect(await page.getByText('Private').count()).toBe(0);
    await desk.expectAccessible();

    const tab = await page.context().newPage();
    await tab.goto((await rig.turnkeep.consoleLink()).url);
    await desk.sees('Private');
    expect(await desk.field('Message').inputValue()).toBe('Half a thought');
    await tab.close();

    for (const name of ['Sign out', 'Sign out every browser']) {
      await desk.go('host');
      await desk.button(name).click();
      await desk.sees('You are signed out');
      expect(await rig.turnkeep.endConsoleSessions()).toEqual([]);
      await page.goto((await rig.turnkeep.consoleLink()).url);
      await page.getByRole('heading', { name: 'Inbox' }).waitFor();
    }
  });
});
