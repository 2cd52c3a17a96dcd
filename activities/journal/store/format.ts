import type { Database } from 'better-sqlite3';
import { Refusal } from '../../../contract/refusal';
import { CHAT_TABLES, MORE_CHAT_TABLES } from './chat-tables';

/**
 * One entry per format version. `records` is the journal proper, and `record-types.ts` lists what it may hold. The
 * other tables hold the present state, are written in the same transactions, and cannot all be rebuilt from it.
 */
const MIGRATIONS = [
  `
  CREATE TABLE host (name TEXT NOT NULL, epoch INTEGER NOT NULL) STRICT;

  CREATE TABLE records (
    seq INTEGER PRIMARY KEY, at INTEGER NOT NULL, turn TEXT NOT NULL, key TEXT NOT NULL, type TEXT NOT NULL,
    data TEXT NOT NULL, UNIQUE (turn, key)
  ) STRICT;
  CREATE TRIGGER records_stay BEFORE UPDATE ON records BEGIN SELECT RAISE(ABORT, 'records are never rewritten'); END;
  CREATE TRIGGER records_last BEFORE DELETE ON records BEGIN SELECT RAISE(ABORT, 'records are never deleted'); END;

  CREATE TABLE conversations (
    name TEXT PRIMARY KEY, agent TEXT NOT NULL, workspace TEXT NOT NULL, worktreeOf TEXT, thread TEXT, rollout TEXT,
    guidance TEXT, usedTools INTEGER NOT NULL DEFAULT 0, scriptsLeftIn TEXT
  ) STRICT;

  CREATE TABLE turns (
    seq INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, conversation TEXT NOT NULL, agent TEXT NOT NULL,
    identity TEXT NOT NULL, workflowId TEXT NOT NULL, workspace TEXT NOT NULL, readOnly INTEGER NOT NULL,
    origin TEXT NOT NULL, parent TEXT, root TEXT, depth INTEGER NOT NULL, title TEXT NOT NULL,
    imageCount INTEGER NOT NULL, hasSchema INTEGER NOT NULL, askedSeq INTEGER NOT NULL, createdAt INTEGER NOT NULL,
    startedAt INTEGER, endedAt INTEGER, version INTEGER NOT NULL,
    state TEXT NOT NULL, reason TEXT, standing TEXT NOT NULL, since INTEGER NOT NULL,
    rank INTEGER NOT NULL, placed INTEGER NOT NULL DEFAULT 1, ready INTEGER,
    permit INTEGER NOT NULL DEFAULT 0, locked INTEGER NOT NULL DEFAULT 0,
    stop TEXT, halted INTEGER NOT NULL DEFAULT 0, edited INTEGER NOT NULL DEFAULT 0, obstacle TEXT, spared TEXT,
    imagesRefusedAt INTEGER, imagesRejoined INTEGER NOT NULL DEFAULT 0
  ) STRICT;
  CREATE INDEX turns_by_conversation ON turns (conversation, seq);
  CREATE INDEX turns_by_state ON turns (state, seq);
  CREATE INDEX turns_open ON turns (seq) WHERE endedAt IS NULL;
  CREATE INDEX turns_placed ON turns (conversation, rank, seq) WHERE placed = 1;
  CREATE INDEX turns_in_line ON turns (ready, seq) WHERE state = 'queued' AND ready IS NOT NULL;
  CREATE INDEX turns_permitted ON turns (seq) WHERE permit = 1;
  CREATE UNIQUE INDEX one_writer_per_workspace ON turns (workspace) WHERE locked = 1;
  CREATE INDEX turns_by_root ON turns (root) WHERE root IS NOT NULL;

  CREATE TABLE runs (
    turn TEXT NOT NULL, key TEXT NOT NULL, kind TEXT NOT NULL, n INTEGER NOT NULL, phase TEXT NOT NULL,
    sends INTEGER NOT NULL DEFAULT 0, seq INTEGER, sentAt INTEGER, dispatch TEXT, nativeId TEXT, ending TEXT,
    yield TEXT, PRIMARY KEY (turn, key)
  ) STRICT;
  CREATE UNIQUE INDEX one_live_run_per_turn ON runs (turn) WHERE phase = 'sending';

  CREATE TABLE steers (
    turn TEXT NOT NULL, id TEXT NOT NULL, seq INTEGER NOT NULL, state TEXT NOT NULL, PRIMARY KEY (turn, id)
  ) STRICT;
  CREATE TABLE handoffs (
    turn TEXT NOT NULL, "index" INTEGER NOT NULL, "to" TEXT NOT NULL, run TEXT NOT NULL, wellFormed INTEGER NOT NULL,
    state TEXT NOT NULL, reason TEXT, recipient TEXT, PRIMARY KEY (turn, "index")
  ) STRICT;
  CREATE TABLE outbox (
    turn TEXT NOT NULL, key TEXT NOT NULL, kind TEXT NOT NULL, seq INTEGER NOT NULL, PRIMARY KEY (turn, key)
  ) STRICT;
  CREATE TABLE gates (kind TEXT PRIMARY KEY, gate TEXT NOT NULL) STRICT;
  CREATE TABLE workspaces (path TEXT PRIMARY KEY, lastWriter TEXT NOT NULL) STRICT;
  ${CHAT_TABLES}`,
  `
  CREATE INDEX records_asking ON records (turn) WHERE type = 'question';

  CREATE TABLE worktrees (
    name TEXT PRIMARY KEY, root TEXT NOT NULL, repository TEXT NOT NULL, branch TEXT NOT NULL, base TEXT,
    baseBranch TEXT, made INTEGER NOT NULL, ref TEXT
  ) STRICT;
  CREATE TABLE scheduled_worktrees (
    schedule TEXT PRIMARY KEY, folder TEXT NOT NULL, repository TEXT NOT NULL, ref TEXT
  ) STRICT;
  INSERT INTO worktrees (name, root, repository, branch, made)
    SELECT name, workspace, worktreeOf, 'turnkeep/' || name, 1 FROM conversations
    WHERE worktreeOf IS NOT NULL AND substr(workspace, -length(name) - 1) = '/' || name;
  ALTER TABLE conversations ADD COLUMN worktree TEXT;
  UPDATE conversations SET worktree = (SELECT name FROM worktrees WHERE root = workspace) WHERE worktreeOf IS NOT NULL;
  CREATE INDEX conversations_by_worktree ON conversations (worktree) WHERE worktree IS NOT NULL;

  CREATE TABLE dependencies (
    turn TEXT NOT NULL, position INTEGER NOT NULL, earlier TEXT NOT NULL, PRIMARY KEY (turn, position)
  ) STRICT;
  ALTER TABLE turns ADD COLUMN awaits INTEGER NOT NULL DEFAULT 0;
  CREATE INDEX turns_awaiting ON turns (name) WHERE awaits = 1 AND endedAt IS NULL;

  ALTER TABLE turns ADD COLUMN number INTEGER NOT NULL DEFAULT 0;
  UPDATE turns SET number = counted.n FROM (SELECT seq, row_number() OVER (ORDER BY seq) AS n FROM turns) counted
    WHERE counted.seq = turns.seq;
  CREATE INDEX turns_by_number ON turns (number);
  ALTER TABLE runs ADD COLUMN liveTokens TEXT;
  ALTER TABLE turns ADD COLUMN overrides TEXT;
  ALTER TABLE turns ADD COLUMN review TEXT;
  ALTER TABLE turns ADD COLUMN reviewedAt INTEGER;

  ALTER TABLE turns ADD COLUMN job TEXT;
  ALTER TABLE turns ADD COLUMN spent TEXT;
  ALTER TABLE turns ADD COLUMN logBytes INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE worktrees ADD COLUMN setUp INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE worktrees ADD COLUMN saved TEXT;
  CREATE TABLE commands (
    turn TEXT NOT NULL, n INTEGER NOT NULL, kind TEXT NOT NULL, seq INTEGER NOT NULL, startedAt INTEGER NOT NULL,
    command TEXT NOT NULL, made INTEGER, changed INTEGER NOT NULL, filesAfter TEXT, ending TEXT, PRIMARY KEY (turn, n)
  ) STRICT;
  CREATE UNIQUE INDEX one_live_command_per_turn ON commands (turn) WHERE ending IS NULL;
  CREATE TABLE log (
    id INTEGER PRIMARY KEY, turn TEXT NOT NULL, key TEXT NOT NULL, after INTEGER NOT NULL, at INTEGER NOT NULL,
    kind TEXT NOT NULL, text TEXT NOT NULL, output TEXT, exitCode INTEGER, outcome TEXT, UNIQUE (turn, key)
  ) STRICT;
  CREATE INDEX log_by_turn ON log (turn, id);
  CREATE TABLE merges (
    repository TEXT NOT NULL, "commit" TEXT NOT NULL, authoredAt INTEGER NOT NULL, snapshot TEXT NOT NULL,
    worktree TEXT NOT NULL, PRIMARY KEY (repository, "commit", snapshot)
  ) STRICT;
  ${MORE_CHAT_TABLES}`,
];

export const FORMAT_VERSION = MIGRATIONS.length;

export function checkFormat(db: Database): number {
  const version = Number(db.pragma('user_version', { simple: true }));
  if (version <= FORMAT_VERSION) return version;
  throw new Refusal(
    'invalid',
    `${db.name} was written by a newer Turnkeep (format ${version}; this one reads up to ${FORMAT_VERSION}). ` +
      'Nothing was changed. Upgrade Turnkeep, or set TURNKEEP_HOME to another folder.',
  );
}

export function migrate(db: Database): void {
  for (const migration of MIGRATIONS.slice(checkFormat(db))) db.exec(migration);
  db.pragma(`user_version = ${FORMAT_VERSION}`);
}
