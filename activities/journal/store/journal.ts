import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Sqlite, { type Database, type Statement } from 'better-sqlite3';
import type { Home } from '../../../contract/home';
import { stringifyJson } from '../../../contract/json';
import { Blobs } from './blobs';
import { checkFormat, FORMAT_VERSION, migrate } from './format';
import type { HostEvents } from '../host-events';
import { type StoredRecord, dataOf } from './records';
import type { RecordType, RecordData } from './record-types';

/** A write that would have broken the record. Nothing of its transaction was written. */
export class JournalRefusal extends Error {
  override readonly name = 'JournalRefusal';

  constructor(
    readonly rule: 'out_of_phase' | 'different_value' | 'replaced_host',
    message: string,
  ) {
    super(message);
  }
}

type JournalFiles = Pick<Home, 'journal' | 'blobs' | 'envValues'>;

/** The database and the blobs beside it. Its SQL methods are for this folder only, which the linter enforces. */
export class Journal {
  readonly blobs: Blobs;
  /** No record names these, and each goes when its turn ends. */
  readonly envValues: Blobs;
  private readonly statements = new Map<string, Statement>();
  private onCommit: (() => void)[] = [];

  private constructor(
    private readonly db: Database,
    files: JournalFiles,
    readonly host: string,
    readonly epoch: number,
    private readonly events: Pick<HostEvents, 'emit'> | null,
  ) {
    this.blobs = new Blobs(files.blobs);
    this.envValues = new Blobs(files.envValues);
  }

  /** Makes the caller the home's host: any earlier one can no longer write. `name` is used only for a new home. */
  static open(files: JournalFiles, name: string, events: Pick<HostEvents, 'emit'>): Journal {
    const db = new Sqlite(files.journal);
    try {
      checkFormat(db);
      db.pragma('journal_mode = WAL');
      db.pragma('synchronous = FULL');
      const host = db.transaction(() => {
        migrate(db);
        db.prepare('INSERT INTO host SELECT ?, 0 WHERE NOT EXISTS (SELECT 1 FROM host)').run(name);
        return db.prepare('UPDATE host SET epoch = epoch + 1 RETURNING *').get() as { name: string; epoch: number };
      })();
      return new Journal(db, files, host.name, host.epoch, events);
    } catch (error) {
      db.close();
      throw error;
    }
  }

  /** For reading a home whose host is down. Every write is refused. */
  static read(files: JournalFiles): Journal {
    const file = new Sqlite(files.journal, { readonly: true, fileMustExist: true });
    const db = checkFormat(file) < FORMAT_VERSION ? migratedCopy(file) : file;
    const { name } = db.prepare('SELECT name FROM host').get() as { name: string };
    return new Journal(db, files, name, 0, null);
  }

  /** Null for the empty file that a first start leaves when it fails. */
  static readIfMade(files: JournalFiles): Journal | null {
    const db = new Sqlite(files.journal, { readonly: true, fileMustExist: true });
    try {
      if (checkFormat(db) === 0) return null;
    } finally {
      db.close();
    }
    return Journal.read(files);
  }

  close(): void {
    this.db.close();
  }

  /** One transaction. Calls may nest, and the inner ones then stand or fall alone. */
  write<T>(change: () => T): T {
    const outermost = !this.db.inTransaction;
    const queued = this.onCommit.length;
    let result: T;
    try {
      result = this.db
        .transaction(() => {
          if (outermost && this.get<{ epoch: number }>('SELECT epoch FROM host')?.epoch !== this.epoch) {
            throw new JournalRefusal('replaced_host', 'Another host has taken over this home.');
          }
          return change();
        })
        .immediate();
    } catch (error) {
      this.onCommit.length = queued;
      throw error;
    }
    if (outermost) {
      for (const announce of this.onCommit.splice(0)) announce();
      this.events?.emit('committed');
    }
    return result;
  }

  /** Returns the record's position, or null if the very same record is already there. */
  append<Type extends RecordType>(turn: string, key: string, type: Type, value: RecordData<Type>): number | null {
    const data = stringifyJson(value);
    return this.write(() => {
      const known = this.record(turn, key);
      if (known?.type === type && known.data === data) return null;
      if (known) throw new JournalRefusal('different_value', `${turn} already has a different record "${key}".`);
      const at = Date.now();
      const sql = 'INSERT INTO records (at, turn, key, type, data) VALUES (?, ?, ?, ?, ?)';
      const seq = Number(this.statement(sql).run(at, turn, key, type, data).lastInsertRowid);
      this.run('UPDATE turns SET version = ? WHERE name = ?', seq, turn);
      this.onCommit.push(() => this.events?.emit('record', { seq, at, turn, key, type, data } as StoredRecord));
      return seq;
    });
  }

  /** For a transaction that is under way. */
  afterCommit(then: () => void): void {
    this.onCommit.push(then);
  }

  announceAdmitted(turn: string): void {
    this.onCommit.push(() => this.events?.emit('admitted', turn));
  }

  /** Tells the turn's workflow of a change, once that is on disk. */
  touch(turn: string, by: 'stop' | 'wake' | 'later' = 'wake'): void {
    const announce = (): void => void this.events?.emit('touched', turn, by);
    if (this.db.inTransaction) this.onCommit.push(announce);
    else announce();
  }

  record(turn: string, key: string): StoredRecord | undefined {
    return this.get('SELECT * FROM records WHERE turn = ? AND key = ?', turn, key);
  }

  /** The records whose keys are `<folder>/…`, oldest first. */
  recordsIn(turn: string, folder: string): StoredRecord[] {
    const sql = 'SELECT * FROM records WHERE turn = ? AND key > ? AND key < ? ORDER BY +seq';
    return this.all(sql, turn, `${folder}/`, `${folder}0`);
  }

  /** The data under a key, if the record there is of this type. */
  data<Type extends RecordType>(turn: string, key: string, type: Type): RecordData<Type> | null {
    const record = this.record(turn, key);
    return record?.type === type ? dataOf({ type, data: record.data }) : null;
  }

  /** The records of one type whose keys are `<folder>/…`, oldest first. */
  dataIn<Type extends RecordType>(turn: string, folder: string, type: Type): { seq: number; data: RecordData<Type> }[] {
    return this.recordsIn(turn, folder)
      .filter((record) => record.type === type)
      .map(({ seq, data }) => ({ seq, data: dataOf({ type, data }) }));
  }

  /** `Row` is the caller's word for what its own query selects. */
  get<Row>(sql: string, ...values: unknown[]): Row | undefined {
    return this.statement(sql).get(...values) as Row | undefined;
  }

  all<Row>(sql: string, ...values: unknown[]): Row[] {
    return this.statement(sql).all(...values) as Row[];
  }

  run(sql: string, ...values: unknown[]): number {
    return this.db.inTransaction
      ? this.statement(sql).run(...values).changes
      : this.write(() => this.run(sql, ...values));
  }

  insert(table: string, row: object): void {
    const columns = Object.keys(row);
    const names = columns.map((column) => `"${column}"`).join(', ');
    this.run(`INSERT INTO ${table} (${names}) VALUES (${columns.map((column) => `@${column}`).join(', ')})`, row);
  }

  update(table: string, where: object, changes: object): void {
    const list = (row: object, glue: string): string =>
      Object.keys(row)
        .map((column) => `"${column}" = @${column}`)
        .join(glue);
    this.run(`UPDATE ${table} SET ${list(changes, ', ')} WHERE ${list(where, ' AND ')}`, { ...changes, ...where });
  }

  private statement(sql: string): Statement {
    const statement = this.statements.get(sql) ?? this.db.prepare(sql);
    this.statements.set(sql, statement);
    return statement;
  }
}

/** A journal of an older format stays as it is until a host opens it. The copy loses its name once it is open. */
function migratedCopy(original: Database): Database {
  const folder = mkdtempSync(join(tmpdir(), 'turnkeep-journal-'));
  const path = join(folder, 'journal.db');
  try {
    original.prepare('VACUUM INTO ?').run(path);
    const copy = new Sqlite(path);
    copy.transaction(() => migrate(copy))();
    copy.close();
    return new Sqlite(path, { readonly: true });
  } finally {
    original.close();
    rmSync(folder, { recursive: true, force: true });
  }
}

/** A JSON column or blob that this program wrote, and that has none of a caller's numbers in it. */
export function stored<T>(json: string): T;
export function stored<T>(json: string | null | undefined): T | null;
export function stored<T>(json: string | null | undefined): T | null {
  return json == null ? null : (JSON.parse(json) as T);
}
