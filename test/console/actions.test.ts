/**
 * A morning's work in the console: every action, checked by what the model got and what is on disk. What may still be
 * moving, as a transcript's rows are, is pressed by keyboard: a click is lost if its target moves before it ends.
 */
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import sharp from 'sharp';
import { callTool, hang, run, say, usageLimit } from '../../testkit';
import { sleepFor } from '../support/moves';
import { commit, repositoryAt, writeFiles } from '../support/repository';
import { latch, until } from '../support/until';
import { git } from '../support/user';
import { describeInBrowser, edit, PHONE, report, WIDE } from './desk';

const square = (background: string) =>
  sharp({ create: { width: 4, height: 4, channels: 3, background } })
    .png()
    .toBuffer();

describeInBrowser('the console', (desk) => {
  const titleIs = (title: string) => until(async () => (await desk.page.title()) === title);
  const turnsOf = (conversation: string) => desk.rig.turnkeep.list({ conversation });

  test('an empty inbox teaches the first command, and the link leaves no code in the address', async () => {
    await desk.sees('turnkeep send --new');
    expect(desk.page.url()).toBe(`${desk.url}#/`);
    await desk.expectAccessible();
  });

  test('a new job arrives verbatim with its image, agent, worktree and check, once for a double click', async () => {
    const { page, rig } = desk;
    const story = rig.story(run('echo made > made.txt; echo printed$((40 + 2))'), say('It is **made**.'));
    repositoryAt(story.workspace);
    const text = `  ${story.name} "as is"\n\n\t$(date) \\n {"n": 1.0} e\u0301 😀 \n`;
    const image = await square('red');
    await page.keyboard.press('n');
    await desk.field('Request').fill(text);
    await desk.field('Repository').fill(story.workspace);
    await desk.dialog.getByRole('combobox', { name: 'Agent' }).selectOption('ops');
    await desk.field('Check that must pass').fill('test -f made.txt');
    await desk.field('Request').evaluate(
      (field, bytes) => {
        const clipboardData = new DataTransfer();
        clipboardData.items.add(new File([new Uint8Array(bytes)], 'shot.png', { type: 'image/png' }));
        field.dispatchEvent(new ClipboardEvent('paste', { clipboardData, bubbles: true, cancelable: true }));
      },
      [...image],
    );
    await page.getByAltText('Image 1').waitFor();
    await desk.expectAccessible();
    await desk.button('Start job').dblclick();

    const conversation = await desk.conversation();
    await page.locator('.answer strong', { hasText: 'made' }).waitFor();
    await desk.sees('Passed', page.locator('.turn-end'));
    expect(await rig.turnkeep.list()).toMatchObject([{ conversation, agent: 'ops', check: { state: 'passed' } }]);
    expect(story.requests[0]).toMatchObject({ texts: expect.arrayContaining([text]), images: [image] });
    expect(existsSync(join(story.workspace, 'made.txt'))).toBe(false);

    expect(await page.getByAltText('Image 1').evaluate((img: HTMLImageElement) => img.decode())).toBeUndefined();
    expect(await page.getByText('printed42').count()).toBe(0);
    await desk.button(/echo made/).press('Enter');
    await desk.sees('printed42');
    await page.getByRole('img', { name: 'test -f made.txt, passed' }).waitFor();
    expect(await page.getByRole('link', { name: 'Temporal' }).getAttribute('href')).toContain(conversation);
    await desk.expectAccessible();
    await desk.button('Mark reviewed').click();
    await desk.sees('everything is reviewed');
  });

  test('an answer streams, and a running turn is steered, followed up and stopped', async () => {
    const rest = latch();
    const deltas = (async function* () {
      yield 'First half';
      await rest.opened;
      yield ', second half';
    })();
    const story = desk.rig.story(say('First half, second half', { deltas }), hang(), hang(), say('Followed up'));
    await story.send();
    await desk.go(`conversation/${story.name}`);
    await desk.sees(/^First half$/);
    rest.open();
    await desk.sees('Done', desk.page.locator('.job-facts'));
    await desk.sees('First half, second half', desk.page.locator('.answer:not([aria-busy])'));
    expect(await desk.page.locator('.answer').count()).toBe(1);

    await desk.page.keyboard.press('r');
    await desk.page.keyboard.type('Go on');
    await desk.page.keyboard.press('Control+Enter');
    expect((await story.request(2)).lastText).toBe('Go on');
    await desk.sees('Go on', desk.page.locator('.asked'));
    await desk.page.getByPlaceholder('Steer the running turn').fill('Go left');
    await desk.button('Steer').click();
    await desk.sees('You added');
    expect((await story.request(3)).lastText).toBe('Go left');

    await desk.field('Message').fill('Then this');
    await desk.button('Send after').click();
    await desk.sees('Behind an earlier turn');
    await desk.button('Stop').first().press('Enter');
    await desk.sees('Followed up', desk.page.locator('.answer:not([aria-busy])'));
    expect(story.requests[3].lastText).toBe('Then this');
    await until(async () => (await turnsOf(story.name)).every(({ endedAt }) => endedAt));
    expect((await turnsOf(story.name)).map(({ state }) => state)).toEqual(['completed', 'stopped', 'completed']);
  });

  test('the inbox fills by itself, counts in the title, notifies, and has each action at hand', async () => {
    const { page, rig } = desk;
    await desk.go('');
    await page.context().grantPermissions(['notifications']);
    // The page notifies only while the user is elsewhere, and a browser without a screen shows no notification.
    await page.evaluate(() => {
      document.hasFocus = () => false;
      window['notified'] = [];
      window.Notification = new Proxy(Notification, {
        construct: (Real, [title, options]) => (window['notified'].push(options.body), new Real(title, options)),
      });
    });
    await desk.button('Notifications').click();
    await desk.sees('You are told when');

    const asking = rig.story(
      callTool('request_user_input_async', { questions: [{ title: 'Which store?', options: ['Postgres', 'Redis'] }] }),
      sleepFor(60_000),
      say('Stored'),
    );
    const escalated = (file: string) => run(`echo ran > ${file}`, { escalate: 'It is outside' });
    const approving = rig.story(escalated('approved'), escalated('denied'), say('Asked twice'));
    const failing = rig.story(say('Claimed'), say('Claimed again'), run('touch fixed'), say('Fixed'));
    const held = rig.story(report('Half', { unfinished: { remaining: 'The rest', effectsSettled: false } }));
    const command = 'test -f fixed || { echo FAIL: not fixed; seq 20; false; }';
    const turns = await Promise.all([
      asking.send('Pick a store'),
      approving.send('Go outside', { agent: 'ops' }),
      failing.send('Pass the check', { until: command, maxRounds: 1 }),
      held.send('Stop halfway'),
    ]);
    await titleIs('(4) Turnkeep');
    const titles = ['Go outside', 'Pass the check', 'Pick a store', 'Stop halfway'];
    const [approval, check, question, hold] = titles.map((title) => desk.row('Needs you', title));
    await Promise.all([approval, question, hold].map((row) => row.waitFor()));
    await desk.sees('FAIL: not fixed', check);
    expect((await page.evaluate(() => window['notified'])).filter((title) => titles.includes(title)).sort()).toEqual(
      titles,
    );
    await page.evaluate(() => delete document.hasFocus);
    await desk.expectAccessible();

    // Each section is read by itself, so a row can be in the next before it has left this one and moved the rest.
    await desk.button('Redis', question).click();
    await question.waitFor({ state: 'detached' });
    await desk.row('To review', 'Pick a store').waitFor();
    expect(asking.requests.at(-1)!.lastText).toContain('Redis');

    await desk.button('Stop', hold).click();
    await hold.waitFor({ state: 'detached' });

    await desk.field(/A hint/, check).fill('Make the file');
    await desk.button('Resume', check).click();
    await check.waitFor({ state: 'detached' });
    await desk.sees('Passed', desk.row('To review', 'Pass the check'));
    expect(failing.requests.at(-1)!.texts).toContain('Make the file');

    await desk.button('Approve', approval).click();
    await desk.sees('echo ran > denied', approval);
    await desk.field(/If you deny it/, approval).fill('Not that one');
    await desk.button('Deny', approval).click();
    await desk.row('To review', 'Go outside').waitFor();
    expect([approving.lines('approved'), approving.lines('denied')]).toEqual([['ran'], []]);
    expect(approving.requests.at(-1)!.rawBody).toContain('Not that one');

    const states = await Promise.all(turns.map(async (turn) => (await turn.result()).state));
    expect(states).toEqual(['completed', 'completed', 'completed', 'stopped']);
    await titleIs('Turnkeep');
  });

  test('a question that ended its turn is answered by the next, and a handoff leads to its recipient', async () => {
    const story = desk.rig.story(report('Who reviews?', { question: 'Who reviews?' }), () => {
      const brief = { context: story.name, purpose: 'Read the "new" code', acceptance: ['Says yes or no'] };
      story.responses = [say('Yes')];
      return report('Handed on', { handoffs: [{ to: 'reviewer', brief }] });
    });
    await story.send('Ask first\n\nThen hand it on');
    const row = desk.row('Needs you', 'Ask first');
    await desk.field('Your answer', row).fill('The reviewer');
    expect(await row.getByRole('link').textContent()).toBe('Ask first');
    await desk.button('Answer', row).click();
    await desk.row('To review', 'Read the "new" code').waitFor();
    await desk.page.getByRole('link', { name: 'The reviewer', exact: true }).press('Enter');
    await desk.page.getByRole('link', { name: 'reviewer', exact: true }).press('Enter');
    await desk.page.getByRole('listitem').filter({ hasText: 'Says yes or no' }).waitFor();
    expect(story.requests[1].lastText).toBe('The reviewer');
  });

  test('such a question can be dismissed', async () => {
    const story = desk.rig.story(report('More?', { question: 'More?' }));
    await story.send('Ask in vain');
    await desk.go('');
    await desk.button('Dismiss', desk.row('Needs you', 'Ask in vain')).click();
    await titleIs('Turnkeep');
    expect(await turnsOf(story.name)).toHaveLength(1);
  });

  test('comments outlast a reload and go as one turn, whose changes are merged after a refusal', async () => {
    const { page, rig } = desk;
    const story = rig.story(
      edit('*** Update File: src/sum.js\n@@\n-const sum = 1;\n+const sum = 2;\n*** Add File: notes.md\n+A note'),
      say('Changed'),
      edit('*** Add File: second.txt\n+second'),
      say('Addressed'),
    );
    repositoryAt(story.workspace, { 'src/sum.js': '// Sums\nconst sum = 1;\n' });
    await (await story.send('Change the sum', { worktree: true })).result();
    await desk.go(`changes/${story.name}`);
    const tree = page.getByRole('navigation', { name: 'Files' });
    await desk.button(/^sum\.js/, tree).click();
    await page.locator('.line.added .hljs-keyword', { hasText: 'const' }).waitFor();
    await desk.button('Comment on removed line 2').click();
    await page.keyboard.type('Why not one?');
    await page.keyboard.press('Escape');
    for (const key of ['[', 'j', 'c']) await page.keyboard.press(key);
    await desk.field('Comment on notes.md:1').fill('Say more');
    await desk.button('Split').click();
    await page.locator('.cells:has(.removed):has(.added)').waitFor();

    await page.reload();
    expect(await desk.field('Comment on src/sum.js:2 (removed line)').inputValue()).toBe('Why not one?');
    await desk.expectAccessible();
    await page.setViewportSize(PHONE);
    await desk.button('Files').click();
    await desk.button(/^notes\.md/, tree).click();
    await tree.waitFor({ state: 'hidden' });
    await page.setViewportSize(WIDE);
    await desk.button('Send 2 comments').click();
    await desk.field('Summary').fill('Two things');
    await desk.button('Send', desk.dialog).dblclick();
    await desk.sees('Addressed');
    expect(story.requests[2].lastText).toBe(
      'Two things\n\n`notes.md:1`\n```\nA note\n```\nSay more\n\n' +
        '`src/sum.js:2` (removed line)\n```\nconst sum = 1;\n```\nWhy not one?',
    );

    await page.getByRole('link', { name: /^1 file/ }).press('Enter');
    await desk.sees('second.txt', tree);
    expect([await tree.getByRole('button').count(), await desk.button(/comments?$/).count()]).toEqual([1, 0]);
    await desk.field('Changes of').selectOption('The whole job');
    await desk.sees('sum.js', tree);

    const clash = commit(story.workspace, { 'src/sum.js': '// Sums\nconst sum = 3;\n' });
    await desk.button(/^Merge into/).click();
    await desk.field('Commit message').fill('Make it two');
    await desk.button('Merge', desk.dialog).click();
    await desk.sees('It conflicts with main in src/sum.js', desk.dialog);
    await desk.expectAccessible();
    await desk.button('Cancel').click();
    expect(git(story.workspace, 'rev-parse', 'HEAD')).toBe(clash);
    git(story.workspace, 'reset', '--hard', 'HEAD^');
    await desk.button(/^Merge into/).click();
    await desk.button('Merge', desk.dialog).click();
    await desk.sees('Merged into main as');
    expect(git(story.workspace, 'log', '-1', '--format=%s')).toBe('Make it two');
    expect(readFileSync(join(story.workspace, 'src/sum.js'), 'utf8')).toContain('sum = 2');
    expect(await turnsOf(story.name)).toHaveLength(2);
  });

  test('a job is discarded only once that is confirmed, and one whose check has not passed is not merged by one click', async () => {
    const story = desk.rig.story(edit('*** Add File: b.txt\n+two'), hang());
    repositoryAt(story.workspace);
    const turn = await story.send('Throw away', { worktree: true, until: 'false' });
    await story.request(2);
    await turn.stop();
    await turn.result();
    await desk.go(`conversation/${story.name}`);
    await desk.button(/^Merge into/).click();
    await desk.button('Merge', desk.dialog).click();
    await desk.button('Merge anyway').waitFor();
    await desk.button('Cancel').click();
    await desk.button('Discard').click();
    await desk.button('Cancel').click();
    expect(git(story.workspace, 'branch')).toContain(story.name);
    await desk.button('Discard').click();
    await desk.button('Discard', desk.dialog).click();
    await desk.sees('Discarded', desk.page.locator('.job-facts'));
    // That is on record before the branch goes.
    await until(() => git(story.workspace, 'branch') === '* main');
    expect(story.lines('b.txt')).toEqual([]);
  });

  test('a merge is forced, its conflict is left to the agent, and it goes unsigned, each only when asked', async () => {
    const story = desk.rig.story(
      run('echo mine > a.txt'),
      say('Mine'),
      run('git commit -qam Mine; git merge main; echo both > a.txt; git commit -qam Both', { yieldMs: 30_000 }),
      say('Kept both'),
    );
    const app = repositoryAt(story.workspace);
    const turn = await story.send('Clash', { worktree: true, until: 'grep both a.txt', maxRounds: 0 });
    await turn.wait();
    const theirs = commit(app, { 'a.txt': 'theirs\n' });
    const choose = async (...names: string[]) => {
      for (const name of names) await desk.button(name, desk.dialog).click();
    };
    await desk.go(`conversation/${story.name}`);
    await desk.button(/^Merge into/).click();
    await choose('Merge');
    await desk.sees(/has not passed\. Nothing was changed\.$/, desk.dialog);
    await choose('Merge anyway', 'Ask the agent to resolve');
    await desk.sees('Kept both');
    await desk.sees(/^(Passed|Done)$/, desk.page.locator('.job-facts'));
    expect([story.requests[2].lastText, git(app, 'rev-parse', 'HEAD')]).toEqual([
      expect.stringMatching(/^Resolve/),
      theirs,
    ]);

    // What was checked is no longer what would be merged.
    writeFiles((await turn.show()).workspace!, { 'late.txt': 'late\n' });
    git(app, 'config', 'commit.gpgsign', 'true');
    git(app, 'config', 'gpg.program', '/bin/false');
    await desk.button(/^Merge into/).click();
    await choose('Merge', 'Merge anyway');
    await desk.button('Merge unsigned').waitFor();
    expect(await desk.dialog.getByRole('alert').textContent()).toMatch(/nothing was merged\. Git said/);
    expect(git(app, 'rev-parse', 'HEAD')).toBe(theirs);
    await choose('Merge unsigned');
    await desk.sees('Merged into main as');
    expect([story.lines('a.txt'), story.lines('late.txt')]).toEqual([['both'], ['late']]);
  });

  test('images are picked, dropped and removed, and another kind of file is refused', async () => {
    const { page, rig } = desk;
    const story = rig.story(say('Ready'), say('Seen'));
    await (await story.send()).result();
    const [red, green, blue] = await Promise.all(['red', 'green', 'blue'].map(square));
    const drop = async (name: string, type: string, bytes: number[]) => {
      const dataTransfer = await page.evaluateHandle(
        ({ name, type, bytes }) => {
          const data = new DataTransfer();
          data.items.add(new File([new Uint8Array(bytes)], name, { type }));
          return data;
        },
        { name, type, bytes },
      );
      await desk.field('Message').dispatchEvent('drop', { dataTransfer });
    };
    await desk.go(`conversation/${story.name}`);
    await desk.sees('Ready');
    const [chooser] = await Promise.all([page.waitForEvent('filechooser'), desk.button('Attach images').click()]);
    await chooser.setFiles([red, green].map((buffer, at) => ({ name: `${at}.png`, mimeType: 'image/png', buffer })));
    await page.getByAltText('Image 2').waitFor();
    await drop('notes.txt', 'text/plain', [65]);
    await desk.sees('notes.txt is not an image');
    await drop('blue.png', 'image/png', [...blue]);
    await page.getByAltText('Image 3').waitFor();
    await desk.button('Remove image 1').press('Enter');
    await desk.button('Send').click();
    await desk.sees('Seen');
    expect(story.requests[1].images).toEqual([green, blue]);
    expect(await desk.button(/^Remove image/).count()).toBe(0);
  });

  test('a long command can be approved only where all of it is shown', async () => {
    const command = `true ${'long '.repeat(500)}; echo ran > the-end`;
    const story = desk.rig.story(run(command, { escalate: 'It is outside' }), say('Ran it'));
    const turn = await story.send('Ask at length', { agent: 'ops' });
    await desk.go('');
    const row = desk.row('Needs you', 'Ask at length');
    await row.waitFor();
    expect([await desk.button('Approve', row).count(), await row.getByText('the-end').count()]).toEqual([0, 0]);
    await row.getByRole('link', { name: 'Read all of it' }).click();
    await desk.sees('echo ran > the-end', desk.page.locator('.needs'));
    await desk.button('Approve').press('Enter');
    await turn.result();
    expect(story.lines('the-end')).toEqual(['ran']);
  });

  test('the inbox is filtered, and reviewed by keyboard or all at once', async () => {
    const { page, rig } = desk;
    const story = rig.story(say('Found'));
    await (await story.send('Find the needle')).result();
    await page.keyboard.press('i');
    const rowsAre = (...titles: string[]) =>
      until(async () => (await page.locator('.turn-title').allTextContents()).join() === titles.join());
    await desk.field('Filter by repository').focus();
    await desk.field('Filter by repository').selectOption(story.workspace);
    await rowsAre('Find the needle');
    await desk.field('Filter by state').selectOption('failed');
    await desk.button('Clear the filter').click();
    await page.keyboard.press('/');
    await page.keyboard.type('NEEDLE');
    await rowsAre('Find the needle');
    for (const key of ['Escape', 'j', 'e']) await page.keyboard.press(key);
    await desk.row('Past', 'needle').waitFor();
    await desk.button('Undo').click();
    await desk.row('To review', 'needle').waitFor();
    await desk.field('Filter by text').fill('');
    await desk.button('Mark all as reviewed').click();
    await desk.button('Mark all').click();
    await desk.sees('everything is reviewed');

    await desk.button('Light or dark').click();
    expect(await page.evaluate(() => getComputedStyle(document.documentElement).colorScheme)).toBe('dark');
    await desk.button('Light or dark').click();
    await page.keyboard.press('?');
    await desk.sees('Comment on the line', desk.dialog);
  });

  test('waiting work is folded with the time that the quota returns, which the host page shows too', async () => {
    const { page, rig } = desk;
    const resetsAt = Math.round(Date.now() / 1000) + 7200;
    rig.model.quota = { allowed: false, primary: { usedPercent: 100, resetsAt } };
    await rig.turnkeep.schedules.add('triage', { cron: '0 3 1 1 *', text: 'Triage the issues' });
    const story = rig.story(usageLimit({ resetsAt }), say('Went on'));
    await story.send('Wait for it');
    await desk.sees(/1 waiting.*quota returns at/);
    expect(await desk.row('In progress', 'Wait for it').count()).toBe(0);
    await desk.button(/^In progress/).click();
    await desk.sees('Waiting for quota', desk.row('In progress', 'Wait for it'));
    await page.keyboard.press('h');
    for (const text of ['Running version', '100% used', 'No chat is connected', 'Triage the issues'])
      await desk.sees(text);
    await desk.expectAccessible();

    await desk.go(`conversation/${story.name}`);
    await page.getByRole('img', { name: 'Waiting for quota' }).waitFor();
    await desk.button('Try now').press('Enter');
    await desk.sees('Went on');
  });
});
