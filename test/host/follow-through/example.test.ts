import { execFile } from 'node:child_process';
import { copyFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { homeAt, packageFile } from '../../../contract/home';
import { run, say } from '../../../testkit';
import { Rig } from '../../support/rig';
import { briefFor, reporting } from './stage';

let rig: Rig;
beforeAll(async () => {
  const config = packageFile('examples/builder-reviewer/turnkeep.yaml');
  rig = await Rig.start({}, ({ host }) => copyFileSync(config, homeAt(host.home).config));
});
afterAll(() => rig.close());

test("the example's builder hands to its reviewer, who reads the change and cannot alter it", async () => {
  const brief = briefFor('Review the greeting', 'I wrote greeting.txt');
  const story = rig.story(
    run('echo hello > greeting.txt'),
    reporting('Added a greeting.', { handoffs: [{ to: 'reviewer', brief }] }),
    run('cat greeting.txt; echo mine >> greeting.txt; true'),
    ({ toolOutputs }) => say(`It says ${/(?<="output":")hello(?=\\n)/.exec(toolOutputs[0])}.`),
  );
  const script = packageFile('examples/builder-reviewer/build.mjs');
  const output = await promisify(execFile)(process.execPath, [script, 'Add a greeting'], {
    cwd: story.workspace,
    env: rig.host.env,
  });

  expect(output).toEqual({ stdout: 'builder: Added a greeting.\nreviewer: It says hello.\n', stderr: '' });
  expect(story.requests[0].developerTexts.join()).toContain('hand it to the reviewer');
  expect(story.requests[2].texts).toEqual([JSON.stringify(brief)]);
  expect(story.lines('greeting.txt')).toEqual(['hello']);
});
