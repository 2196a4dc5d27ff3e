/** The migration from format 1. It names its own shapes, so that later changes to the types cannot alter it. */
import type { DatabaseSync } from "node:sqlite";
import { addToDigest, type Digest, emptyDigest } from "../transcript/digest.ts";
import { saveSecrets, splitSecrets } from "./secrets.ts";
import { IN_SESSION } from "./sql.ts";

const TABLES = `
  -- What was asked for. It is apart from the state, which changes at every commit.
  CREATE TABLE specs (session INTEGER PRIMARY KEY, spec TEXT NOT NULL);
  ALTER TABLE sessions RENAME COLUMN record TO state;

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

  -- The large strings of events and prompts, each as JSON, and the sessions that refer to them.
  CREATE TABLE blobs (hash TEXT NOT NULL UNIQUE, json TEXT NOT NULL);
  CREATE TABLE blob_users (session INTEGER NOT NULL, hash TEXT NOT NULL, UNIQUE (session, hash));
  CREATE INDEX blob_users_by_hash ON blob_users (hash);

  -- Rebuilt from the events. A row is a message or a piece of one, numbered within its session.
  DROP TABLE messages;
  CREATE VIRTUAL TABLE messages
  USING fts5(text, role UNINDEXED, seq UNINDEXED, tokenize = 'unicode61 remove_diacritics 2');
  INSERT INTO messages (messages, rank) VALUES ('secure-delete', 1);
  UPDATE sessions SET indexed_seq = 0;

  -- Deleted sessions whose other rows and files have yet to go, and whether any row is in the search index.
  CREATE TABLE purges (session INTEGER PRIMARY KEY, id TEXT NOT NULL, indexed INTEGER NOT NULL);

  -- The names that sessions have had, as hashes, so that a purge leaves no name to read.
  CREATE TABLE former_names (hash INTEGER PRIMARY KEY);

  -- Sessions, here or on a host, that are removed when a process on this machine ends.
  CREATE TABLE leases (id TEXT PRIMARY KEY, lease TEXT NOT NULL);
`;

/** The parts of a session's one record in format 1 that do not carry over as they are. */
interface Format1Record {
  id: string;
  harness: string;
  worktree: object | null;
  mcpServers: unknown[];
  life: "new" | "open" | "crashed" | "closed";
  createdAt: string;
  updatedAt: string;
  closedAt: string | null;
  lastSeq: number;
  askingModes: string[] | null;
  conversation: { id: string; prompted: boolean } | null;
  lostContext: string | null;
  run: { process: object | null; unsettled: boolean } | null;
  turn: object | null;
  lastTurn: object | null;
  queued: number;
  pending: object[];
}

/** Takes a database of format 1 to format 2. */
export function migrateToFormat2(db: DatabaseSync, home: string): void {
  db.exec(TABLES);
  const insertSpec = db.prepare("INSERT INTO specs VALUES (?, ?)");
  const updateState = db.prepare("UPDATE sessions SET state = ? WHERE key = ?");
  for (const row of db.prepare("SELECT key, state FROM sessions").all()) {
    const { spec, state } = splitFormat1Record(String(row.state), home);
    insertSpec.run(Number(row.key), spec);
    const digest = digestOf(db, Number(row.key));
    updateState.run(JSON.stringify({ ...JSON.parse(state), digest }), Number(row.key));
  }
}

/** A session's digest, from both ends of its log. */
function digestOf(db: DatabaseSync, session: number): Digest {
  const digest = emptyDigest();
  const rows = (order: string) =>
    db.prepare(`SELECT lines FROM events WHERE place ${IN_SESSION} ORDER BY place ${order} LIMIT 40`).all(
      session,
    );
  for (const row of [...rows("ASC"), ...rows("DESC").reverse()]) {
    try {
      for (const line of String(row.lines).split("\n")) addToDigest(digest, JSON.parse(line));
    } catch {
      // A damaged row is reported when it is read, and must not keep the rest from opening.
    }
  }
  return digest;
}

/** Splits a record into the JSON of its spec and of its state, and writes its secrets to their file. */
export function splitFormat1Record(json: string, home: string): { spec: string; state: string } {
  const record: Format1Record = JSON.parse(json);
  const { life: _life, closedAt: _closedAt, run: _run, turn: _turn, pending: _pending, ...rest } = record;
  const {
    createdAt,
    updatedAt,
    lastSeq,
    askingModes,
    conversation,
    lostContext,
    lastTurn,
    queued,
    ...asked
  } = rest;
  const { mcpServers, secrets } = splitSecrets(asked.mcpServers);
  if (secrets) saveSecrets(home, asked.id, secrets);
  const lost = `${asked.harness} was restarted without its earlier conversation: ${lostContext}`;
  return {
    spec: JSON.stringify({
      ...asked,
      mcpServers,
      worktree: asked.worktree && { ...asked.worktree, base: null },
    }),
    state: JSON.stringify({
      life: lifeOf(record),
      createdAt,
      updatedAt,
      lastSeq,
      lastTurn,
      queued,
      askingModes,
      hasSecrets: secrets !== null,
      environment: null,
      conversationId: conversation?.prompted ? conversation.id : null,
      lostConversations: [],
      notices: lostContext ? [{ kind: "context_lost", message: lost }] : [],
    }),
  };
}

function lifeOf({ life, closedAt, run: old, turn, pending, conversation }: Format1Record): object {
  const resting = life === "closed"
    ? { phase: life, at: closedAt }
    : { phase: life === "open" ? "stopped" : life };
  if (!old) return resting;
  const { process, unsettled, ...kept } = old;
  const waiting = pending.map((request) => ({ type: "permission", ...request }));
  const run = { ...kept, settingsStale: unsettled, waiting };
  if (!process) return { phase: "starting", run, previous: resting };
  const ready = { run, process, conversationId: conversation?.id };
  return turn ? { phase: "working", ...ready, turn } : { phase: "idle", ...ready };
}
