/** The tables of chat sources. A channel that is no thread has the thread ''. */
export const CHAT_TABLES = `
  CREATE TABLE chat_inbox (
    seq INTEGER PRIMARY KEY, source TEXT NOT NULL, chat TEXT NOT NULL, id TEXT NOT NULL, sender TEXT NOT NULL,
    receivedAt INTEGER NOT NULL, state TEXT NOT NULL, digest TEXT, deleted INTEGER NOT NULL DEFAULT 0, message TEXT,
    turn TEXT, UNIQUE (source, chat, id)
  ) STRICT;
  CREATE INDEX chat_inbox_pending ON chat_inbox (source, chat) WHERE state = 'pending';
  CREATE INDEX chat_inbox_strangers ON chat_inbox (source, seq) WHERE state = 'stranger';

  CREATE TABLE chat_places (
    source TEXT NOT NULL, chat TEXT NOT NULL, thread TEXT NOT NULL, direct INTEGER NOT NULL, activeAt INTEGER NOT NULL,
    openedBy TEXT, agent TEXT, PRIMARY KEY (source, chat, thread)
  ) STRICT;

  CREATE TABLE chat_cursors (source TEXT PRIMARY KEY, startedAt INTEGER NOT NULL, heardAt INTEGER NOT NULL) STRICT;

  CREATE TABLE chat_parts (
    seq INTEGER PRIMARY KEY, owner TEXT NOT NULL, key TEXT NOT NULL, message TEXT NOT NULL, source TEXT NOT NULL,
    recipient TEXT NOT NULL, blocks TEXT NOT NULL, state TEXT NOT NULL, detail TEXT, plain INTEGER NOT NULL DEFAULT 0,
    round INTEGER NOT NULL DEFAULT 0, loose INTEGER NOT NULL, sentAt INTEGER, changes INTEGER NOT NULL DEFAULT 0,
    UNIQUE (owner, key)
  ) STRICT;
  CREATE INDEX chat_parts_loose ON chat_parts (source) WHERE loose = 1 AND state IN ('reserved', 'sent');
`;

/** What format 2 adds to them. */
export const MORE_CHAT_TABLES = `
  ALTER TABLE chat_inbox ADD COLUMN copyKey TEXT;
  ALTER TABLE chat_inbox ADD COLUMN mentionIn TEXT;
  ALTER TABLE chat_inbox ADD COLUMN sentAt INTEGER;
  CREATE INDEX chat_inbox_copies ON chat_inbox (source, chat, copyKey) WHERE copyKey IS NOT NULL;
  CREATE INDEX chat_inbox_mentions ON chat_inbox (source, chat, mentionIn) WHERE mentionIn IS NOT NULL;

  ALTER TABLE chat_parts ADD COLUMN file TEXT;
  ALTER TABLE chat_parts ADD COLUMN buttons TEXT;
  ALTER TABLE chat_parts ADD COLUMN pressed INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE chat_parts ADD COLUMN asks INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE chat_parts ADD COLUMN messageId TEXT;
  CREATE INDEX chat_parts_asking ON chat_parts (source) WHERE asks = 1;

  CREATE TABLE chat_moves (
    source TEXT NOT NULL, chat TEXT NOT NULL, movedTo TEXT NOT NULL, PRIMARY KEY (source, chat)
  ) STRICT;
  CREATE TABLE chat_statuses (
    turn TEXT PRIMARY KEY, source TEXT NOT NULL, shown TEXT NOT NULL, shownAt INTEGER NOT NULL,
    edits INTEGER NOT NULL DEFAULT 0, closed INTEGER NOT NULL DEFAULT 0
  ) STRICT;
  CREATE INDEX chat_statuses_open ON chat_statuses (source) WHERE closed = 0;
`;
