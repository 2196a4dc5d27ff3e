import { failedWith } from "../protocol/failure.ts";
import { delay, within } from "../system/waiting.ts";
import { releaseOneBlob } from "./blobs.ts";
import type { Database } from "./database.ts";
import { rememberName } from "./former_names.ts";
import { FIRST_INDEX_KEY, type IndexKey, wipeIndexKeys } from "./index_keys.ts";
import { deleteSecrets } from "./secrets.ts";
import { IN_SESSION, type Transaction } from "./sql.ts";

/** The pages that one step frees, at most and at least. The least is for a full disk, where a step has little room. */
const STEP_PAGES = { most: 128, least: 2 };
const PAGE_BYTES = 4096;
/** What finding and deleting a row counts for, in bytes, whatever its size. */
const ROW_COST = 500;
const READER_RETRY_MS = 100;
/** How long a caller waits for another program that is reading the database. The purge then ends without the caller. */
const READER_WAIT_MS = 2000;

interface Purge {
  session: number;
  id: string;
  indexed: number;
}

/** Deletes one row of a session, and returns what that cost in bytes; null when it has none left. */
type RowDeleter = (tx: Transaction, session: number) => number | null;

function rowsOf(table: string, owned: string, cost: string): RowDeleter {
  const sql = `SELECT CAST(rowid AS TEXT) AS id, ${cost} AS cost FROM ${table} WHERE ${owned} LIMIT 1`;
  return (tx, session) => {
    const row = tx.get<{ id: string; cost: number }>(sql, session);
    if (row) tx.run(`DELETE FROM ${table} WHERE rowid = ?`, BigInt(row.id));
    return row?.cost ?? null;
  };
}

/** Everywhere that a session has rows. The search index needs most room to be deleted from, so it is last. */
const DELETERS = [
  rowsOf("outbox", `place ${IN_SESSION}`, "octet_length(message)"),
  rowsOf("events", `place ${IN_SESSION}`, "octet_length(lines)"),
  rowsOf("prompts", "session = ?1", "coalesce(octet_length(content), 0)"),
  releaseOneBlob,
  // A word costs far more to take out of the index than its bytes do.
  rowsOf("messages", `rowid ${IN_SESSION}`, "octet_length(text) * 100"),
];

/** Deletes sessions in short steps, so that others go on meanwhile, and leaves none of their text in the files. */
export class Purger {
  /** The ids of the purges that a caller of this daemon will finish, or is finishing. */
  readonly #claimed = new Set<string>();
  #pages = STEP_PAGES.most;

  /** `deleteElsewhere` deletes what else is kept of the sessions with these ids. It may be called twice for one. */
  constructor(private readonly db: Database, private readonly deleteElsewhere: (ids: string[]) => void) {}

  /** Deletes a session's own row, so that it is gone at once. `finish` deletes the rest, in this daemon or the next. */
  begin(key: number, { id, name }: { id: string; name: string }): void {
    this.db.withReserve(() =>
      this.db.transaction("unsynced", (tx) => {
        tx.run("DELETE FROM sessions WHERE key = ?", key);
        for (const table of ["specs", "offers"]) tx.run(`DELETE FROM ${table} WHERE session = ?`, key);
        tx.run(
          `INSERT INTO purges VALUES (?1, ?2, EXISTS (SELECT 1 FROM messages WHERE rowid ${IN_SESSION}))`,
          key,
          id,
        );
        rememberName(tx, name);
      })
    );
    this.#claimed.add(id);
  }

  /**
   * Deletes what is left of these sessions, and of any whose purge has failed or was cut short, and gives the space
   * back. Several calls take turns step by step, so a small purge does not wait for a large one.
   */
  async finish(ids: string[]): Promise<void> {
    for (const id of ids) this.#claimed.delete(id);
    const purges = this.db.all<Purge>("SELECT * FROM purges").filter(({ id }) => !this.#claimed.has(id));
    if (purges.length === 0) return;
    for (const { id } of purges) this.#claimed.add(id);
    const deleted = this.#deleteRows(purges);
    const done = deleted.then(() => this.#wipe(purges)).finally(() => {
      for (const { id } of purges) this.#claimed.delete(id);
    });
    await Promise.race([done, deleted]);
    await within(READER_WAIT_MS, done);
  }

  async #deleteRows(purges: Purge[]): Promise<void> {
    const keys = purges.map(({ session }) => session);
    this.#pages = STEP_PAGES.most;
    for (const deleter of DELETERS) {
      const left = [...keys];
      while (left.length > 0) left.splice(0, await this.#step((tx) => this.#deleteSome(tx, deleter, left)));
    }
    for (let from = purges.some(({ indexed }) => indexed) ? FIRST_INDEX_KEY : null; from;) {
      const start: IndexKey = from;
      from = await this.#step((tx) => wipeIndexKeys(tx, start));
    }
    for (const { id } of purges) deleteSecrets(this.db.home, id);
    this.deleteElsewhere(purges.map(({ id }) => id));
  }

  async #wipe(purges: Purge[]): Promise<void> {
    while (!this.db.wipe()) await delay(READER_RETRY_MS);
    // Last, so that a daemon that is killed before now leaves all of it to the next.
    this.#transact((tx) => {
      for (const { session } of purges) tx.run("DELETE FROM purges WHERE session = ?", session);
    });
  }

  /** Deletes a step's worth of these sessions' rows, and returns how many of the sessions have none left. */
  #deleteSome(tx: Transaction, deleter: RowDeleter, keys: number[]): number {
    let budget = this.#pages * PAGE_BYTES;
    for (const [done, key] of keys.entries()) {
      for (let cost; (cost = deleter(tx, key)) !== null;) {
        if ((budget -= cost + ROW_COST) <= 0) return done;
      }
      if ((budget -= ROW_COST) <= 0) return done + 1;
    }
    return keys.length;
  }

  /** Runs `work` in a transaction of its own, and then gives back the pages that it has freed. */
  async #step<T>(work: (tx: Transaction) => T): Promise<T> {
    const result = this.#transact(work);
    await delay(0);
    // Others free pages too, so this stops at what a step takes, not at none.
    while (this.#freePages() >= this.#pages) {
      this.#transact(() => {});
      await delay(0);
    }
    return result;
  }

  #transact<T>(work: (tx: Transaction) => T): T {
    const { db } = this;
    const withVacuum = (tx: Transaction) => {
      const result = work(tx);
      // It frees a page at each row that is read.
      tx.all(`PRAGMA incremental_vacuum(${this.#pages * 2})`);
      return result;
    };
    try {
      // A full disk has no room to write the freed pages as zeros first.
      return db.withoutOverwriting(() => db.withReserve(() => db.transaction("unsynced", withVacuum)));
    } catch (error) {
      if (!failedWith(error, "store.write_failed") || this.#pages <= STEP_PAGES.least) throw error;
      this.#pages /= 4;
      return this.#transact(work);
    }
  }

  #freePages(): number {
    return this.db.get<{ freelist_count: number }>("PRAGMA freelist_count")?.freelist_count ?? 0;
  }
}
