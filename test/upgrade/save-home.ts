/** Writes the archive of a home with finished and open turns, and Codex's threads for them, to the file named. */
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import sharp from 'sharp';
import { packageFile } from '../../contract/home';
import { parseJson, stringifyJson } from '../../contract/json';
import { run, say, usageLimit } from '../../testkit';
import { reaches, Rig } from '../support/rig';

const brief = { purpose: 'Review', context: 'The change', acceptance: ['It is read'] };

async function main() {
  const config = {
    host: 'sample',
    agents: { default: { handoffs: ['reviewer'] }, reviewer: { sandbox: 'read-only' } },
  };
  const rig = await Rig.start({ config, codex: { extraToml: 'instructions = "Follow the script."' } });
  const { host } = rig;
  try {
    const finished = rig.story(
      say(`Built\n<turnkeep>${JSON.stringify({ handoffs: [{ to: 'reviewer', brief }] })}</turnkeep>`),
      say('ü'.repeat(40_000)),
    );
    const image = await sharp({ create: { width: 8, height: 8, channels: 3, background: 'teal' } })
      .png()
      .toBuffer();
    const { handoffs } = await (
      await finished.send(' Build\r\n', { images: [image], metadata: parseJson('{"n":[1.0,-0.0,9007199254740993]}') })
    ).result();
    await rig.turnkeep.turn(handoffs[0].turn!).result();

    const crashed = rig.story(run('touch began; sleep 60', { yieldMs: 30_000 }), say('Half done'));
    const held = await crashed.send('Held');
    await crashed.made('began');
    await host.kill('codex');
    await reaches(held, 'held', 'unknown_effect');
    await reaches(await crashed.send('Behind a hold', { images: [image] }), 'queued');

    const resetsAt = Math.floor(Date.now() / 1000) + 86_400;
    host.model.quota = { allowed: false, primary: { usedPercent: 100, resetsAt } };
    await reaches(await rig.story(usageLimit({ resetsAt })).send('Waiting'), 'waiting', 'quota');
    await reaches(await rig.story(say('Never')).send('Not yet sent'), 'waiting', 'quota');

    const turns = await Promise.all(
      (await rig.turnkeep.list()).map(async (view) => ({
        view,
        journal: await rig.turnkeep.turn(view.turn).journal(),
      })),
    );
    writeFileSync(join(host.dir, 'saved.json'), stringifyJson({ dir: host.dir, turns }));
    await rig.turnkeep.down({ now: true });

    const sessions = join(host.codexHome, 'sessions');
    const checkout = packageFile('.');
    for (const name of readdirSync(sessions, { recursive: true, encoding: 'utf8' }).filter((each) =>
      each.endsWith('.jsonl'),
    )) {
      // Of the same length, because the journal has positions in these files.
      const withoutPaths = readFileSync(join(sessions, name), 'utf8').replace(
        /\/[^"<\s]*(?=\/node_modules\/)/g,
        (path) => '/'.padEnd(path.length, 'x'),
      );
      if (withoutPaths.includes(checkout)) throw new Error(`${name} names the checkout.`);
      writeFileSync(join(sessions, name), withoutPaths);
    }
    const left = ['logs', 'run', 'token'].map((name) => `--exclude=home/${name}`);
    execFileSync('tar', [
      '-czf',
      resolve(process.argv[2]),
      '-C',
      host.dir,
      ...left,
      'home',
      'work',
      'codex/sessions',
      'saved.json',
    ]);
  } finally {
    await rig.close();
  }
}

void main();
