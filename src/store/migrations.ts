import type { DatabaseSync } from "node:sqlite";
import { migrateToFormat2 } from "./format_2.ts";

/**
 * Entry N takes the database from `user_version` N to N + 1, inside a transaction, and is never changed once
 * released. The JSON inside the tables is part of the format. `home` is the folder that holds the database.
 */
export const MIGRATIONS: ((db: DatabaseSync, home: string) => void)[] = [
  (db) => db.exec(FORMAT_1),
  migrateToFormat2,
];

const FORMAT_1 = `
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
`;
