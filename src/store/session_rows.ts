/** The sessions' own rows. Their `spec` and `state` are JSON, whose shapes `sessions/` knows. */
import type { Queryable, Transaction } from "./sql.ts";

/** A stored session. */
export interface SessionRow {
  key: number;
  id: string;
  spec: string;
  state: string;
}

/** What sessions are looked up by. */
export interface SessionColumns {
  name: string;
  shared: boolean;
  closedAt: string | null;
}

const ROWS = "SELECT key, id, spec, state FROM sessions LEFT JOIN specs ON session = key";
const LATEST_CLOSED = "WHERE closed_at > '' ORDER BY closed_at DESC";

/** Stores a session, under a new key unless it has one, and returns that key. */
export function insertSession(
  tx: Transaction,
  { key, id, spec, state }: Omit<SessionRow, "key"> & { key?: number },
  { name, shared, closedAt }: SessionColumns,
  lastSeq: number,
): number {
  const sql =
    "INSERT INTO sessions (key, id, name, closed_at, shared, last_seq, state) VALUES (?, ?, ?, ?, ?, ?, ?)";
  const inserted = tx.run(sql, key ?? null, id, name, closedAt, Number(shared), lastSeq, state);
  updateSpec(tx, inserted, spec);
  return inserted;
}

/** Replaces a session's state. */
export function updateState(tx: Transaction, key: number, state: string, lastSeq: number): void {
  tx.run("UPDATE sessions SET last_seq = ?, state = ? WHERE key = ?", lastSeq, state, key);
}

/** Replaces what was asked for. */
export function updateSpec(tx: Transaction, key: number, spec: string): void {
  tx.run("REPLACE INTO specs VALUES (?, ?)", key, spec);
}

/** Replaces the indexed columns. Setting one rewrites its index page, so call it only for a change. */
export function updateColumns(
  tx: Transaction,
  key: number,
  { name, shared, closedAt }: SessionColumns,
): void {
  tx.run(
    "UPDATE sessions SET name = ?, shared = ?, closed_at = ? WHERE key = ?",
    name,
    Number(shared),
    closedAt,
    key,
  );
}

/** The sessions that are not closed. */
export function openSessionRows(db: Queryable): SessionRow[] {
  return db.all(`${ROWS} WHERE closed_at IS NULL`);
}

/** Every closed session, the latest first. */
export function closedSessionRows(db: Queryable): SessionRow[] {
  return db.all(`${ROWS} ${LATEST_CLOSED}`);
}

/** The ids of the latest closed sessions. */
export function latestClosedIds(db: Queryable, limit: number): string[] {
  return db.all<{ id: string }>(`SELECT id FROM sessions ${LATEST_CLOSED} LIMIT ?`, limit).map(({ id }) =>
    id
  );
}

/** How many sessions are closed. */
export function countClosed(db: Queryable): number {
  return db.get<{ count: number }>("SELECT count(*) AS count FROM sessions WHERE closed_at > ''")?.count ?? 0;
}

/** The session with this id. */
export function sessionRow(db: Queryable, id: string): SessionRow | undefined {
  return db.get(`${ROWS} WHERE id = ?`, id);
}

/** The id of the session with this name. */
export function idOfName(db: Queryable, name: string): string | undefined {
  return db.get<{ id: string }>("SELECT id FROM sessions WHERE name = ?", name)?.id;
}

/** The ids of a few sessions whose name, or id, begins with `prefix` and is longer. */
export function idsWithPrefix(
  db: Queryable,
  column: "name" | "id",
  prefix: string,
  sharedOnly: boolean,
): string[] {
  const sql =
    `SELECT id FROM sessions WHERE ${column} > ?1 AND ${column} < ?1 || '~' AND shared >= ?2 LIMIT 6`;
  return db.all<{ id: string }>(sql, prefix, Number(sharedOnly)).map(({ id }) => id);
}

/** The settings that a session's agent last offered. */
export function loadOffers<Offers>(db: Queryable, key: number): Offers {
  return db.parse(
    db.get<{ offers: string }>("SELECT offers FROM offers WHERE session = ?", key)?.offers ?? "{}",
  );
}

/** The settings that the latest session of a harness offered. */
export function latestOffers<Offers>(db: Queryable, harness: string): Offers {
  const sql = "SELECT offers FROM offers WHERE harness = ? ORDER BY session DESC LIMIT 1";
  return db.parse(db.get<{ offers: string }>(sql, harness)?.offers ?? "{}");
}

/** Replaces the settings that a session's agent offers. */
export function saveOffers(tx: Transaction, key: number, harness: string, offers: object): void {
  tx.run("REPLACE INTO offers VALUES (?, ?, ?)", key, harness, JSON.stringify(offers));
}
