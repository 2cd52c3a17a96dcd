/**
 * Real disks that are small enough to fill, for a test in a namespace of its own. Paths are the usual ones, so `Rig`,
 * `User` and the command line work as they always do.
 *
 *     testInNamespace('a full disk …', async () => {
 *       const { rig, disks } = await rigOnSmallDisks();   // or: disks = onSmallDisks(await prepareHost())
 *       try {
 *         disks.codex.fill();                             // CODEX_HOME; disks.home is Turnkeep's home
 *         disks.codex.free();
 *         disks.home.makeReadOnly();
 *         disks.home.makeWritable();
 *         await cutPower(rig.host);                       // from power-cut.ts: kills all, and changes the boot id
 *         await rig.host.up();
 *       } finally {
 *         await rig.close();
 *       }
 *     });
 *
 * For any other folder, such as a `User`'s home: `new SmallDisk(folder)`, then `down --now` and `remove()` at the end.
 */
import { execFileSync } from 'node:child_process';
import {
  closeSync,
  fstatSync,
  ftruncateSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  statfsSync,
  statSync,
  unlinkSync,
  writeSync,
} from 'node:fs';
import { join } from 'node:path';
import type { TestHost, TestHostOptions } from '../../testkit';
import { turnkeep } from './command';
import { mount } from './namespace';
import { Rig } from './rig';

const MIB = 2 ** 20;

export class SmallDisk {
  /** A file without a name, so that nothing that lists or copies the folder meets it. */
  private readonly ballast: number;
  private isReadOnly = false;

  /** What the folder holds is copied to the disk. */
  constructor(
    readonly folder: string,
    sizeMiB = 256,
  ) {
    mkdirSync(folder, { recursive: true });
    const content = execFileSync('tar', ['-C', folder, '-c', '.'], { maxBuffer: sizeMiB * MIB });
    const mode = (statSync(folder).mode & 0o777).toString(8);
    mount('-t', 'tmpfs', '-o', `size=${sizeMiB}m,mode=${mode}`, 'small-disk', folder);
    // Codex runs in a mount namespace below this one, and must see the disk turn read-only too.
    mount('--make-shared', folder);
    execFileSync('tar', ['-C', folder, '-x'], { input: content });
    this.ballast = openSync(join(folder, '.ballast'), 'a');
    unlinkSync(join(folder, '.ballast'));
  }

  /** Leaves that much free. As on any disk, a file can still grow to the end of its last block of 4 KiB. */
  fill(leaveMiB = 0) {
    const zeros = Buffer.alloc(MIB);
    try {
      for (;;) writeSync(this.ballast, zeros);
    } catch (error) {
      if (error.code !== 'ENOSPC') throw error;
    }
    if (leaveMiB > 0) ftruncateSync(this.ballast, fstatSync(this.ballast).size - leaveMiB * MIB);
  }

  free() {
    ftruncateSync(this.ballast, 0);
  }

  /** Leaves the bytes free, and room for no further file. Returns the way back. */
  useUpInodes() {
    const { files, ffree } = statfsSync(this.folder);
    const limit = (most: number) =>
      execFileSync('mount', ['-o', `remount,nr_inodes=${most}`, '--options-mode=ignore', this.folder]);
    limit(files - ffree + 16);
    const crowd = mkdtempSync(join(this.folder, 'crowd-'));
    try {
      for (let n = 0; ; n++) mkdirSync(join(crowd, String(n)));
    } catch (error) {
      if (error.code !== 'ENOSPC') throw error;
    }
    return () => limit(files);
  }

  /** A file that is open already can still be written. For a disk that takes nothing, end the processes first. */
  makeReadOnly() {
    if (!this.isReadOnly) mount('--bind', '-o', 'ro', this.folder, this.folder);
    this.isReadOnly = true;
  }

  makeWritable() {
    if (this.isReadOnly) execFileSync('umount', ['--lazy', this.folder]);
    this.isReadOnly = false;
  }

  remove() {
    this.makeWritable();
    closeSync(this.ballast);
    execFileSync('umount', ['--lazy', this.folder]);
  }
}

export type Disks = Record<'home' | 'codex', SmallDisk>;

/** Gives each home of a host that has not started yet its own disk. The host's `close` removes them. */
export function onSmallDisks(host: TestHost, sizeMiB?: number): Disks {
  const disks = { home: new SmallDisk(host.home, sizeMiB), codex: new SmallDisk(host.codexHome, sizeMiB) };
  const close = host.close.bind(host);
  host.close = async () => {
    for (const disk of Object.values(disks)) {
      disk.makeWritable();
      disk.free();
    }
    // The records of what runs are on the disks, and a folder with a disk on it cannot be removed.
    await turnkeep(host, ['down', '--now']);
    for (const disk of Object.values(disks)) disk.remove();
    await close();
  };
  return disks;
}

export async function rigOnSmallDisks(options?: Omit<TestHostOptions, 'script'>) {
  let disks!: Disks;
  const rig = await Rig.start(options, ({ host }) => (disks = onSmallDisks(host)));
  return { rig, disks };
}
