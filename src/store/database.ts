import { DatabaseSync, type SQLInputValue } from "node:sqlite";
import { failedWith, Failure } from "../protocol/failure.ts";
import { DatabaseFile } from "./database_file.ts";
import { damagedStore, storeError, unwritableStore } from "./errors.ts";
import { Reserve } from "./reserve.ts";
import { removeIfPresent } from "../system/files.ts";
import { parentOf } from "../system/paths.ts";
import { statIfPresent } from "../system/strict_paths.ts";
import { MIGRATIONS } from "./migrations.ts";

/** The log is checkpointed while the reserve could still take it, so that a disk that fills can still empty it. */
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
export class Database {
  /** Set for good once any damage has been met. */
  damage: Failure | null = null;
  #file: DatabaseFile;
  #synced = false;
  #wipeDue = false;
  readonly #reserve: Reserve;

  /** Opens the database and brings its format up to date. A newer or damaged one is left untouched. */
  constructor(readonly path: string, private readonly listener: DatabaseListener) {
    this.#reserve = new Reserve(`${parentOf(path)}/reserve`);
    const version = this.#openingWithReserve(() => storedVersion(path));
    if (version > MIGRATIONS.length) {
      const message = `${path} has format ${version}, and this acpmux reads up to ${MIGRATIONS.length}; ` +
        "install the newer acpmux again, or set ACPMUX_HOME to another folder";
      throw new Failure("store.newer", message, { path });
    }
    this.#file = this.#openingWithReserve(() => new DatabaseFile(path));
    this.#reserve.grow();
    if (version < MIGRATIONS.length) this.#migrate(version);
  }

  /** Runs statements that take no values. */
  exec(sql: string): void {
    this.#guarded(() => this.#file.sqlite.exec(sql));
  }

  /** Runs a statement that writes, and returns the key of the row that it inserted. */
  run(sql: string, ...values: SQLInputValue[]): number {
    this.checkUndamaged();
    return Number(this.#guarded(() => this.#file.prepared(sql).run(...values)).lastInsertRowid);
  }

  /** The first row of a query. */
  get<Row>(sql: string, ...values: SQLInputValue[]): Row | undefined {
    return this.#guarded(() => this.#file.prepared(sql).get(...values)) as Row | undefined;
  }

  /** Every row of a query. */
  all<Row>(sql: string, ...values: SQLInputValue[]): Row[] {
    return this.#guarded(() => this.#file.prepared(sql).all(...values)) as Row[];
  }

  /** Reads JSON that was stored. Anything else in its place is damage. */
  parse<T>(json: string | null | undefined): T {
    try {
      return JSON.parse(json ?? "");
    } catch {
      this.damaged("a row is missing or is not JSON");
    }
  }

  /** Reports damage that SQLite itself does not see. */
  damaged(why: string): never {
    throw this.#noted(damagedStore(this.path, why));
  }

  /** @throws {Failure} Once any damage has been met. */
  checkUndamaged(): void {
    if (this.damage) throw this.damage;
  }

  /** Runs `work` atomically. With `synced`, it and all before it are on the disk when this returns. */
  transaction<T>(synced: boolean, work: () => T): T {
    if (synced) this.#checkInPlace();
    if (synced !== this.#synced) this.exec(`PRAGMA synchronous = ${synced ? "FULL" : "NORMAL"}`);
    this.#synced = synced;
    this.run("BEGIN IMMEDIATE");
    let result: T;
    try {
      result = work();
      this.run("COMMIT");
    } catch (error) {
      if (this.#file.sqlite.isTransaction) this.exec("ROLLBACK");
      throw error;
    }
    this.#checkpointIfDue();
    return result;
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
    return this.#attempt(() => this.#file.sync());
  }

  /** Leaves no trace of deleted rows in the files. False when a reader in another process is in the way. */
  wipe(): boolean {
    this.#checkInPlace();
    const emptied = this.withReserve(() => this.#guarded(() => this.#file.emptyLog()));
    // A cached page would bring its stale bytes back the next time that it is written.
    this.exec("PRAGMA shrink_memory");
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
    if (!this.damage) this.#attempt(() => this.#file.emptyLog());
    this.#file.close();
  }

  #migrate(version: number): void {
    // What is dropped is not overwritten piece by piece, since the whole file is written anew afterwards.
    this.exec("PRAGMA secure_delete = OFF");
    this.withReserve(() =>
      this.transaction(true, () => {
        for (const migration of MIGRATIONS.slice(version)) this.exec(migration);
        this.exec(`PRAGMA user_version = ${MIGRATIONS.length}`);
      })
    );
    this.exec("PRAGMA secure_delete = ON");
    // Format 1 left deleted text in the file. Writing it anew needs room for a copy, and can be done without.
    if (version === 1 && !this.#attempt(() => this.exec("VACUUM"))) {
      this.listener.log(
        "the database could not be compacted, so text that was deleted earlier may remain in it",
      );
    }
    this.checkUndamaged();
    this.#attempt(() => this.#file.emptyLog());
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
    if (state === "in place") return;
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

function storedVersion(path: string): number {
  const size = statIfPresent(path)?.size;
  if (size === undefined) return 0;
  // SQLite would take it for a new database, whose daemon would then end every agent as unknown.
  if (size < 512) throw damagedStore(path, size === 0 ? "it is empty" : "it is cut short");
  using db = new DatabaseSync(path, { readOnly: true });
  db.prepare("SELECT count(*) FROM sqlite_schema").get();
  return Number(db.prepare("PRAGMA user_version").get()?.user_version);
}
