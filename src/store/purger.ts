import { failedWith } from "../protocol/failure.ts";
import type { Database } from "./database.ts";
import { IN_SESSION } from "./migrations.ts";
import { delay } from "../system/waiting.ts";
import { rememberName } from "./former_names.ts";
import { FIRST_INDEX_KEY, type IndexKey, wipeIndexKeys } from "./index_keys.ts";

/** The pages that one step frees, at most and at least. The least is for a full disk, where a step has little room. */
const STEP_PAGES = { most: 128, least: 2 };
const PAGE_BYTES = 4096;
/** What finding and deleting a row counts for, in bytes, whatever its size. */
const ROW_COST = 500;
const READER_RETRY_MS = 100;

/** Where a session's rows are: the table, which rows, and their size. The search index needs most room, so it is last. */
const TABLES = [
  ["outbox", `place ${IN_SESSION}`, "octet_length(message)"],
  ["events", `place ${IN_SESSION}`, "octet_length(lines)"],
  ["prompts", "session = ?1", "coalesce(octet_length(content), 0)"],
  // A word costs far more to take out of the index than its bytes do.
  ["messages", `rowid ${IN_SESSION}`, "octet_length(text) * 100"],
] as const;

/** Deletes sessions in short steps, so that others go on meanwhile, and leaves none of their text in the files. */
export class Purger {
  #work: Promise<unknown> = Promise.resolve();
  #pages = STEP_PAGES.most;

  constructor(private readonly db: Database) {}

  /** Deletes a session's own row, so that it is gone at once. `finish` deletes the rest, in this daemon or the next. */
  begin(key: number, name: string): void {
    const { db } = this;
    db.withReserve(() =>
      db.transaction(false, () => {
        db.run("DELETE FROM sessions WHERE key = ?", key);
        db.run("DELETE FROM offers WHERE session = ?", key);
        db.run(
          `INSERT INTO purges VALUES (?1, EXISTS (SELECT 1 FROM messages WHERE rowid ${IN_SESSION}))`,
          key,
        );
        rememberName(db, name);
      })
    );
  }

  /** Deletes what is left of every session that has been begun on, and gives the space back. */
  finish(): Promise<void> {
    const done = this.#work.then(() => this.#finish());
    this.#work = done.catch(() => {});
    return done;
  }

  async #finish(): Promise<void> {
    const { db } = this;
    const purges = db.all<{ session: number; indexed: number }>("SELECT session, indexed FROM purges");
    const keys = purges.map(({ session }) => session);
    if (keys.length === 0) return;
    this.#pages = STEP_PAGES.most;
    for (const table of TABLES) {
      const left = [...keys];
      while (left.length > 0) left.splice(0, await this.#step(() => this.#deleteSome(table, left)));
    }
    for (let from = purges.some(({ indexed }) => indexed) ? FIRST_INDEX_KEY : null; from;) {
      const start: IndexKey = from;
      from = await this.#step(() => wipeIndexKeys(db, start));
    }
    await this.#step(() => keys.forEach((key) => db.run("DELETE FROM purges WHERE session = ?", key)));
    while (!db.wipe()) await delay(READER_RETRY_MS);
  }

  /** Deletes a step's worth of these sessions' rows, and returns how many of the sessions have none left. */
  #deleteSome([table, owned, size]: typeof TABLES[number], keys: number[]): number {
    let budget = this.#pages * PAGE_BYTES;
    for (const [done, key] of keys.entries()) {
      const sql = `SELECT CAST(rowid AS TEXT) AS id, ${size} AS bytes FROM ${table} WHERE ${owned} LIMIT 1`;
      for (let row; (row = this.db.get<{ id: string; bytes: number }>(sql, key));) {
        this.db.run(`DELETE FROM ${table} WHERE rowid = ?`, BigInt(row.id));
        if ((budget -= row.bytes + ROW_COST) <= 0) return done;
      }
      if ((budget -= ROW_COST) <= 0) return done + 1;
    }
    return keys.length;
  }

  /** Runs `work` in a transaction of its own, and then gives back the pages that it has freed. */
  async #step<T>(work: () => T): Promise<T> {
    const result = this.#transact(work);
    await delay(0);
    // Others free pages too, so this stops at what a step takes, not at none.
    while (this.#freePages() >= this.#pages) {
      this.#transact(() => {});
      await delay(0);
    }
    return result;
  }

  #transact<T>(work: () => T): T {
    const { db } = this;
    // Freed pages leave the file, so they are not written as zeros first, for which a full disk has no room.
    db.exec("PRAGMA secure_delete = FAST");
    try {
      return db.withReserve(() =>
        db.transaction(false, () => {
          const result = work();
          // It frees a page at each step, and `exec` takes only the first.
          db.all(`PRAGMA incremental_vacuum(${this.#pages * 2})`);
          return result;
        })
      );
    } catch (error) {
      if (!failedWith(error, "store.write_failed") || this.#pages <= STEP_PAGES.least) throw error;
      this.#pages /= 4;
      return this.#transact(work);
    } finally {
      db.exec("PRAGMA secure_delete = ON");
    }
  }

  #freePages(): number {
    return this.db.get<{ freelist_count: number }>("PRAGMA freelist_count")?.freelist_count ?? 0;
  }
}
