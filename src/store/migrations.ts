/**
 * The database's format. Entry N takes it from `user_version` N to N + 1, and is never changed once
 * released. The JSON in `sessions.record`, `events.lines` and `mirrors.sessions` is part of the format.
 *
 * `events`, `outbox` and `messages` are keyed by `sessions.key << 32 | n`, so one session is one range of one tree.
 */
export const MIGRATIONS = [
  `
  CREATE TABLE sessions (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL UNIQUE,
    closed_at TEXT,
    shared INTEGER NOT NULL,
    last_seq INTEGER NOT NULL DEFAULT 0,
    indexed_seq INTEGER NOT NULL DEFAULT 0,
    record TEXT NOT NULL
  );
  CREATE INDEX sessions_by_closing ON sessions (closed_at);

  -- What each session's agent offers. Apart from the record because it is large and seldom changes.
  CREATE TABLE offers (session INTEGER PRIMARY KEY, harness TEXT NOT NULL, offers TEXT NOT NULL);

  -- content is held only while the prompt waits or is being steered; then the event log has it.
  CREATE TABLE prompts (
    session INTEGER NOT NULL,
    id TEXT NOT NULL,
    state TEXT NOT NULL,
    turn_id TEXT NOT NULL,
    since INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    content TEXT,
    UNIQUE (session, id)
  );
  CREATE INDEX queued_prompts ON prompts (session) WHERE state = 'queued';

  -- Messages to an agent that it is not yet known to have read.
  CREATE TABLE outbox (place INTEGER PRIMARY KEY, message TEXT NOT NULL);

  -- A row is a run of events of one turn, a JSON line each, keyed by its last.
  CREATE TABLE events (place INTEGER PRIMARY KEY, first_seq INTEGER NOT NULL, prompt_id TEXT, lines TEXT NOT NULL);

  CREATE VIRTUAL TABLE messages USING fts5(text, role UNINDEXED, tokenize = 'unicode61 remove_diacritics 2');

  CREATE TABLE mirrors (host TEXT PRIMARY KEY, url TEXT NOT NULL, sessions TEXT NOT NULL);
`,
  `
  -- content comes last, so that the other columns are read without it.
  CREATE TABLE new_prompts (
    session INTEGER NOT NULL,
    id TEXT NOT NULL,
    state TEXT NOT NULL,
    turn_id TEXT NOT NULL,
    since INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    denied_by TEXT,
    preview TEXT,
    content TEXT,
    UNIQUE (session, id)
  );
  INSERT INTO new_prompts
  SELECT session, id, state, turn_id, since, created_at, NULL, (
    SELECT iif(length(text) > 500, substr(text, 1, 499) || '…', text) FROM (
      SELECT group_concat(
        iif(value ->> 'type' = 'text', coalesce(value ->> 'text', ''), '[' || (value ->> 'type') || ']'), char(10)
      ) AS text FROM json_each(content)
    )
  ), content FROM prompts ORDER BY rowid;
  DROP TABLE prompts;
  ALTER TABLE new_prompts RENAME TO prompts;
  CREATE INDEX queued_prompts ON prompts (session) WHERE state = 'queued';

  -- Rebuilt from the events. A row is a message or a piece of one, numbered within its session.
  DROP TABLE messages;
  CREATE VIRTUAL TABLE messages
  USING fts5(text, role UNINDEXED, seq UNINDEXED, tokenize = 'unicode61 remove_diacritics 2');
  INSERT INTO messages (messages, rank) VALUES ('secure-delete', 1);
  UPDATE sessions SET indexed_seq = 0;

  -- The keys of deleted sessions whose other rows have yet to go, and whether any are in the search index.
  CREATE TABLE purges (session INTEGER PRIMARY KEY, indexed INTEGER NOT NULL);

  -- The names that sessions have had, as hashes, so that a purge leaves no name to read.
  CREATE TABLE former_names (hash INTEGER PRIMARY KEY);

  -- Sessions, here or on a host, that are removed when a process on this machine ends.
  CREATE TABLE leases (id TEXT PRIMARY KEY, lease TEXT NOT NULL);
`,
];

/** SQL for the key of a sequence number in a session, from two parameters. */
export const PLACE = "((? << 32) + CAST(? AS INTEGER))";
/** SQL for the sequence number in such a key. */
export const SEQ_MASK = "4294967295";
/** SQL for "among a session's keys", from the session's key as parameter 1. */
export const IN_SESSION = `BETWEEN (?1 << 32) AND (?1 << 32) + ${SEQ_MASK}`;
