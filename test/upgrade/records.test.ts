import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { homeAt } from '../../contract/home';
import { misfitRecords } from '../support/records';
import { RELEASED } from './histories';

test.each(readdirSync(RELEASED))('every record that %s wrote fits the list of record types', (release) => {
  const dir = mkdtempSync(join(tmpdir(), 'turnkeep-records-'));
  try {
    execFileSync('tar', ['-xzf', join(RELEASED, release, 'home.tar.gz'), '-C', dir, '--no-same-owner']);
    const db = new Database(homeAt(join(dir, 'home')).journal, { fileMustExist: true });
    const misfits = misfitRecords(db);
    db.close();
    expect(misfits).toEqual([]);
  } finally {
    rmSync(dir, { recursive: true });
  }
});
