/** Files and quotations that come with a request. */
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { homeAt } from '../../../contract/home';
import { run, say } from '../../../testkit';
import { file, pathsIn, readAll } from '../../support/attachments';
import { turnkeep } from '../../support/command';
import { all, repositoryAt } from '../../support/repository';
import { Rig } from '../../support/rig';
import { git } from '../../support/user';

let rig: Rig;
beforeAll(async () => (rig = await Rig.start()));
afterAll(() => rig.close());

test('files are readable and not writable in the sandbox, stay for later turns, and soil nothing', async () => {
  const names = ['../../AGENTS.md', 'a "b"\n- $(touch owned) `x`.log', 'a "b"\n- $(touch owned) `x`.log', '日誌.txt'];
  const tamper = (request) => run(`f=${pathsIn(request)[0]}; chmod u+w $f; echo X >> $f; cat $f`);
  const story = rig.story(readAll, tamper, say('Read'), readAll, say('Again'));
  repositoryAt(story.workspace);
  const text = ' Why does it fail?\r\n';
  const turn = await story.send(text, { files: names.map((name, index) => file(name, `<${index}>`)) });
  expect(await turn.result()).toMatchObject({ answer: 'Read', changes: { files: 0 } });

  const [first, second, third] = story.requests;
  expect(first.texts).toEqual([text, expect.stringMatching(/^\[Turnkeep\] These files/)]);
  expect(first.texts[1].split('\n').slice(1)).toEqual(
    names.map((name) => expect.stringContaining(JSON.stringify(name))),
  );
  expect(second.toolOutputs.at(-1)).toContain('<0><1><2><3>');
  expect(third.toolOutputs.at(-1)).toMatch(/Read-only file system[^]*<0>(?!X)/);
  expect([git(story.workspace, 'status', '--porcelain', '--ignored'), readdirSync(story.workspace)]).toEqual([
    '',
    ['.git', 'a.txt'],
  ]);
  expect((await all(turn.log())).filter(({ kind }) => kind === 'note').map((note) => note.text)).toEqual(
    names.map((name) => `File: ${name}`),
  );

  await (await story.send('And now?', { readOnly: true })).result();
  expect(story.requests.at(-1).toolOutputs.at(-1)).toContain('<0><1><2><3>');
});

test('quotations come ahead of the text, each as an item of its own', async () => {
  const story = rig.story(say('Done'));
  const quotations = ['thread', 'forward'].map((kind) => ({ author: 'alerts', text: `In a ${kind}`, kind }));
  await (await story.send('Fix this', { quotations })).result();
  expect(story.requests[0].texts).toEqual([
    expect.stringMatching(/^\[Turnkeep\] A quotation.*"alerts".*\n```\nIn a thread\n```$/),
    expect.stringMatching(/forwarded.*\n```\nIn a forward\n```$/),
    'Fix this',
  ]);
});

test('--file counts in the identity, and a file that cannot be read stores nothing', async () => {
  const story = rig.story(say('Done'));
  const path = join(rig.host.workspace('shell'), 'build.log');
  const send = (...files) =>
    turnkeep(rig.host, [
      'send',
      '-c',
      story.name,
      '--id',
      '1',
      '--cd',
      story.workspace,
      ...files.flatMap((each) => ['--file', each]),
      'Look',
    ]);
  expect(await send(path)).toMatchObject({ code: 2, stderr: expect.stringContaining('no such file') });
  writeFileSync(path, Buffer.from([0, 255, 13, 10]));
  expect((await send('build.log')).code).toBe(0);
  expect(readFileSync(pathsIn(await story.request(1))[0])).toEqual(readFileSync(path));
  expect((await story.send('Look', { id: '1', files: [path] })).receipt.created).toBe(false);
  await expect(story.send('Look', { id: '1', files: [file('build.log', 'other')] })).rejects.toMatchObject({
    code: 'conflict',
  });
  expect((await turnkeep(rig.host, ['show', story.name])).stdout).toContain('With build.log.');
});

test.each([
  ['its own name', [['é.txt', 'x']], {}, 200, /"title":"é.txt"/],
  ['eleven files', Array(11).fill(['a', 'x']), {}, 400, /10 files/],
  ['a huge file', [['a', Buffer.alloc(20 * 2 ** 20 + 1)]], {}, 413, /File 1.*20 MiB/],
  ['too few names', [['a', 'x']], { fileNames: [] }, 400, /one name for each/],
  ['an empty name', [['a', 'x']], { fileNames: [''] }, 400, /needs a name/],
])('a form with %s is answered rightly', async (_, files, fields, status, answer) => {
  const body = new FormData();
  body.append('request', new Blob([JSON.stringify({ conversation: 'form', text: '', ...fields })]));
  for (const [name, content] of files) body.append('file', new Blob([content]), name);
  const headers = { authorization: `Bearer ${readFileSync(homeAt(rig.host.home).token, 'utf8')}` };
  const response = await fetch(`${(await rig.turnkeep.status()).host.url}/v1/turns`, { method: 'POST', headers, body });
  expect([response.status, await response.text()]).toEqual([status, expect.stringMatching(answer)]);
});
