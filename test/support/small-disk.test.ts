import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run, say } from '../../testkit';
import { testInNamespace } from './namespace';
import { cutPower } from './power-cut';
import { rigOnSmallDisks } from './small-disk';

testInNamespace('a host runs on disks that fill and turn read-only, and comes back under a new boot id', async () => {
  const { rig, disks } = await rigOnSmallDisks();
  const bootOfTemporal = () => JSON.parse(readFileSync(join(rig.host.home, 'run/temporal.json'), 'utf8')).started;
  try {
    const before = bootOfTemporal().split('/')[0];
    await cutPower(rig.host);
    for (const [disk, other] of [Object.values(disks), Object.values(disks).reverse()]) {
      const write = ({ folder }) => writeFileSync(join(folder, 'trial'), Buffer.alloc(2 ** 20), { flag: 'a' });
      disk.fill();
      expect(() => write(disk)).toThrow('ENOSPC');
      write(other);
      disk.free();
      disk.makeReadOnly();
      expect(() => write(disk)).toThrow('EROFS');
      disk.makeWritable();
      write(disk);
    }
    await rig.host.up();
    expect(bootOfTemporal().split('/')[0]).not.toBe(before);

    const story = rig.story(run('cat /proc/1/comm > first-process'), say('Done'));
    expect(await (await story.send()).result()).toMatchObject({ state: 'completed' });
    // The sandbox still has a /proc of its own.
    expect(story.lines('first-process')).toEqual([expect.stringMatching(/bwrap|codex/)]);
  } finally {
    await rig.close();
  }
});
