import type { SQLInputValue } from "node:sqlite";
import { failedWith, type Failure } from "../protocol/failure.ts";
import { removeIfPresent, syncToDisk } from "../system/files.ts";
import { entryAt, parentOf } from "../system/paths.ts";
import { DatabaseFile } from "./database_file.ts";
import { damagedStore, storeError, unwritableStore } from "./errors.ts";
import { findDamage } from "./integrity.ts";
import { prepareDatabase } from "./migrate.ts";
import { Reserve } from "./reserve.ts";
import { ROLLBACK_SUFFIX } from "./rollback.ts";
import type { Durability, Queryable, Transaction } from "./sql.ts";

/** Checkpoints come before the WAL outgrows the reserve file, so that a full disk still has room for one. */
const checkpointPages = (reserveBytes: number) => Math.max(32, reserveBytes / 4096 * 0.8);

/** Who hears what becomes of the database. */
export interface DatabaseListener {
  log(line: string): void;
  /** It has turned out to be damaged, and takes no more writes. */
  damaged(): void;
  /** Whether this daemon still has its home, so that it may write the database there again. */
  ownsHome(): boolean;
  /** Its file is no longer this daemon's, which has to stop. */
  lost(): void;
}

/** The SQLite database. Its errors come out as failures with a `store.` reason. */
export class Database implements Queryable {
  /** Set for good once any damage has been met. */
  damage: Failure | null = null;
  #file: DatabaseFile;
  #synced = false;
  #wipeDue = false;
  #canRollBack: boolean;
  readonly #reader: Queryable = {
    get: this.get.bind(this),
    all: this.all.bind(this),
    parse: this.parse.bind(this),
    damaged: this.damaged.bind(this),
  };
  readonly #reserve: Reserve;

  /** Opens the database and brings its format up to date. A newer or damaged one is left untouched. */
  constructor(readonly path: string, private readonly listener: DatabaseListener) {
    this.#reserve = new Reserve(`${parentOf(path)}/reserve`);
    this.#file = this.#openingWithReserve(() => {
      prepareDatabase(path);
      return new DatabaseFile(path);
    });
    this.#canRollBack = entryAt(path + ROLLBACK_SUFFIX) !== null;
    this.#reserve.grow();
  }

  /** The folder that holds the database. */
  get home(): string {
    return parentOf(this.path);
  }

  get<Row>(sql: string, ...values: SQLInputValue[]): Row | undefined {
    return this.#guarded(() => this.#file.prepared(sql).get(...values)) as Row | undefined;
  }

  all<Row>(sql: string, ...values: SQLInputValue[]): Row[] {
    return this.#guarded(() => this.#file.prepared(sql).all(...values)) as Row[];
  }

  parse<T>(json: string | null | undefined): T {
    try {
      return JSON.parse(json ?? "");
    } catch {
      this.damaged("a row is missing or is not JSON");
    }
  }

  damaged(why: string): never {
    throw this.#noted(damagedStore(this.path, why));
  }

  /** @throws {Failure} Once any damage has been met. */
  checkUndamaged(): void {
    if (this.damage) throw this.damage;
  }

  /** Runs `work` atomically. It may be run twice if it can use the reserve. Transactions do not nest. */
  transaction<T>(durability: Durability, work: (tx: Transaction) => T): T {
    if (this.#file.sqlite.isTransaction) throw new Error("A transaction is open already: pass it on instead");
    this.checkUndamaged();
    if (durability === "unsynced") return this.#transact(false, work);
    this.#checkInPlace();
    if (durability !== "cleanup") this.#forbidRollback();
    return durability === "synced"
      ? this.#transact(true, work)
      : this.withReserve(() => this.#transact(true, work));
  }

  /** Runs `work` with freed pages left unwritten instead of overwritten. It must vacuum them out of the file. */
  withoutOverwriting<T>(work: () => T): T {
    this.#exec("PRAGMA secure_delete = FAST");
    try {
      return work();
    } finally {
      this.#exec("PRAGMA secure_delete = ON");
    }
  }

  /** Runs a transaction that ends or deletes something. On a full disk it is run again, with the reserve's room. */
  withReserve<T>(transaction: () => T): T {
    try {
      return transaction();
    } catch (error) {
      if (!failedWith(error, "store.write_failed")) throw error;
    }
    return this.#reserve.lend(() => {
      this.#attempt(() => this.#file.emptyLog());
      try {
        return transaction();
      } finally {
        this.#attempt(() => this.#file.emptyLog());
      }
    });
  }

  /** Puts every commit so far on the disk, and says whether that worked. */
  sync(): boolean {
    return this.#attempt(() => {
      this.#forbidRollback();
      this.#file.sync();
    });
  }

  /** Leaves no trace of deleted rows in the files. False when a reader in another process is in the way. */
  wipe(): boolean {
    this.#checkInPlace();
    this.#forbidRollback();
    const emptied = this.withReserve(() => this.#guarded(() => this.#file.emptyLog()));
    // A cached page would bring its stale bytes back the next time that it is written.
    this.#exec("PRAGMA shrink_memory");
    return emptied;
  }

  /** Wipes now if that can be done, and otherwise at a later `maintain`. */
  wipeSoon(): void {
    this.#wipeDue = true;
    this.#attempt(() => this.#wipeDue = !this.wipe());
  }

  /** Looks after the files. Call it every second or so. */
  maintain(): void {
    this.#attempt(() => this.#checkInPlace());
    this.#checkpointIfDue();
    if (this.#wipeDue && !this.damage) this.wipeSoon();
    this.#reserve.grow();
  }

  /** Closes the database, folding its log in. */
  close(): void {
    if (this.listener.ownsHome()) this.#attempt(() => this.#checkInPlace());
    if (!this.damage) this.#attempt(() => this.#file.emptyLog());
    this.#file.close();
  }

  #transact<T>(synced: boolean, work: (tx: Transaction) => T): T {
    if (synced !== this.#synced) this.#exec(`PRAGMA synchronous = ${synced ? "FULL" : "NORMAL"}`);
    this.#synced = synced;
    let open = true;
    const tx: Transaction = {
      ...this.#reader,
      run: (sql, ...values) => {
        if (!open) throw new Error("The transaction has ended");
        return Number(this.#guarded(() => this.#file.prepared(sql).run(...values)).lastInsertRowid);
      },
    };
    tx.run("BEGIN IMMEDIATE");
    let result: T;
    try {
      result = work(tx);
      tx.run("COMMIT");
    } catch (error) {
      if (this.#file.sqlite.isTransaction) this.#exec("ROLLBACK");
      throw error;
    } finally {
      open = false;
    }
    this.#checkpointIfDue();
    return result;
  }

  /** Checks one table and its indexes. @throws {Failure} When it is damaged. */
  checkTable(table: "sessions"): void {
    const verdict = this.get<{ integrity_check: string }>(`PRAGMA integrity_check(${table})`)
      ?.integrity_check;
    if (verdict !== "ok") this.damaged(String(verdict));
  }

  /** Deletes the copy from before the migration, because restoring it would lose what is acknowledged from now on. */
  #forbidRollback(): void {
    if (!this.#canRollBack) return;
    this.#guarded(() => {
      removeIfPresent(this.path + ROLLBACK_SUFFIX);
      syncToDisk(this.home);
    });
    this.#canRollBack = false;
  }

  #exec(sql: string): void {
    this.#guarded(() => this.#file.sqlite.exec(sql));
  }

  #checkpointIfDue(): void {
    if (this.damage) return;
    this.#attempt(() =>
      this.#file.backlog() > checkpointPages(this.#reserve.bytes) && this.#file.checkpoint()
    );
  }

  /** Nothing may be acknowledged into a file that has been deleted. What is open is still whole, and is written back. */
  #checkInPlace(): void {
    const state = this.#guarded(() => this.#file.state());
    if (state === "in place") return this.#checkOthersWrites();
    if (state === "replaced" || !this.listener.ownsHome()) {
      // Left in the log, this database's pages would be taken for those of the file that replaced it.
      this.#attempt(() => this.#file.emptyLog());
      this.listener.lost();
      throw unwritableStore(this.path, `it was ${state} under the daemon, which stops`);
    }
    const copy = `${this.path}.new`;
    this.#guarded(() => {
      removeIfPresent(copy);
      this.#file.sqlite.exec("PRAGMA synchronous = FULL");
      this.#file.sqlite.prepare("VACUUM INTO ?").run(copy);
      this.#file.close();
      for (const suffix of ["-wal", "-shm"]) removeIfPresent(this.path + suffix);
      try {
        Deno.renameSync(copy, this.path);
        [this.#file, this.#synced] = [new DatabaseFile(this.path), false];
      } catch (error) {
        this.listener.lost();
        throw error;
      }
    });
    this.listener.log(`${this.path} or its log was deleted under the daemon, and has been written again`);
  }

  /** Another program's checkpoint does no harm, but a file that was emptied or copied over no longer fits its log. */
  #checkOthersWrites(): void {
    if (this.damage || !this.#guarded(() => this.#file.writtenByOthers())) return;
    const fault = this.#guarded(() => findDamage(this.path));
    if (fault) this.damaged(`another program has written to it: ${fault}`);
  }

  /** Even reading needs a little room, for the log's index. */
  #openingWithReserve<T>(open: () => T): T {
    try {
      return this.#guarded(open);
    } catch (error) {
      if (!failedWith(error, "store.write_failed")) throw error;
      return this.#reserve.lend(() => this.#guarded(open));
    }
  }

  /** Runs work that can be done without, and says whether the store took it. */
  #attempt(work: () => unknown): boolean {
    try {
      this.#guarded(work);
      return true;
    } catch (error) {
      if (failedWith(error, "store.write_failed", "store.damaged")) return false;
      throw error;
    }
  }

  #guarded<T>(work: () => T): T {
    try {
      return work();
    } catch (cause) {
      throw this.#noted(storeError(this.path, cause));
    }
  }

  #noted(error: unknown): unknown {
    if (!this.damage && failedWith(error, "store.damaged")) {
      this.damage = error;
      this.listener.log(error.message);
      this.listener.damaged();
    }
    return error;
  }
}
