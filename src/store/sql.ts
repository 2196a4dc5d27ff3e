/** How the store's modules reach the database. No SQL is written outside `store/`. */
import type { SQLInputValue } from "node:sqlite";

/** Reads the database. Inside a transaction it sees that transaction's writes. */
export interface Queryable {
  /** The first row of a query. */
  get<Row>(sql: string, ...values: SQLInputValue[]): Row | undefined;
  /** Every row of a query. */
  all<Row>(sql: string, ...values: SQLInputValue[]): Row[];
  /** Reads JSON that was stored. Anything else in its place is damage. */
  parse<T>(json: string | null | undefined): T;
  /** Reports damage that SQLite itself does not see. */
  damaged(why: string): never;
}

/** An open transaction. Every write needs one, and it is of no use once it has ended. */
export interface Transaction extends Queryable {
  /** Runs a statement that writes, and returns the key of the row that it inserted. */
  run(sql: string, ...values: SQLInputValue[]): number;
}

/**
 * What a transaction promises once it has returned.
 *
 * - `unsynced`: it survives the daemon, but perhaps not a power cut. For what can be read or made again.
 * - `synced`: it and all before it are on the disk. For what is acknowledged.
 * - `ending`: the same, for a caller who ends or deletes something. On a full disk it may use the reserve.
 * - `cleanup`: as `ending`, but for the daemon's own findings, so it acknowledges nothing.
 */
export type Durability = "unsynced" | "synced" | "ending" | "cleanup";

/**
 * SQL for the key of a session's row number `n`, from two parameters. `events`, `outbox` and `messages` are keyed by
 * `sessions.key << 32 | n`, so that one session is one range of one tree.
 */
export const ROW_KEY = "((? << 32) + CAST(? AS INTEGER))";
/** SQL for the number in such a key. */
export const SEQ_MASK = "4294967295";
/** SQL for "among a session's keys", from the session's key as parameter 1. */
export const IN_SESSION = `BETWEEN (?1 << 32) AND (?1 << 32) + ${SEQ_MASK}`;
