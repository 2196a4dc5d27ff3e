import { DatabaseSync, type SQLInputValue, type StatementSync } from "node:sqlite";
import { Failure } from "../protocol/failure.ts";
import { entryAt, parentOf } from "../system/paths.ts";
import { shellJoin } from "../system/shell_words.ts";
import { MIGRATIONS } from "./migrations.ts";

const WAL_LIMIT_BYTES = 8 << 20;

/** The SQLite database. Its errors come out as failures with a `store.` reason. */
export class Database {
  #db: DatabaseSync;
  #statements = new Map<string, StatementSync>();
  #synced = false;

  /** Opens the database and brings its format up to date. A newer or damaged one is left untouched. */
  constructor(readonly path: string) {
    const version = this.#guarded(() => storedVersion(path));
    if (version > MIGRATIONS.length) {
      const message = `${path} has format ${version}, and this acpmux reads up to ${MIGRATIONS.length}; ` +
        "install the newer acpmux again, or set ACPMUX_HOME to another folder";
      throw new Failure("store.newer", message, { path });
    }
    this.#db = this.#guarded(() => new DatabaseSync(path));
    if (version === 0) this.exec("PRAGMA auto_vacuum = INCREMENTAL");
    this.exec(`PRAGMA busy_timeout = 2000; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
      PRAGMA journal_size_limit = ${WAL_LIMIT_BYTES}`);
    MIGRATIONS.forEach((migration, from) => {
      if (from >= version) {
        this.transaction(true, () => this.exec(`${migration}; PRAGMA user_version = ${from + 1}`));
      }
    });
  }

  /** Runs statements that take no values. */
  exec(sql: string): void {
    this.#guarded(() => this.#db.exec(sql));
  }

  /** Runs a statement, and returns the key of the row that it inserted. */
  run(sql: string, ...values: SQLInputValue[]): number {
    return Number(this.#guarded(() => this.#prepared(sql).run(...values)).lastInsertRowid);
  }

  /** The first row of a query. */
  get<Row>(sql: string, ...values: SQLInputValue[]): Row | undefined {
    return this.#guarded(() => this.#prepared(sql).get(...values)) as Row | undefined;
  }

  /** Every row of a query. */
  all<Row>(sql: string, ...values: SQLInputValue[]): Row[] {
    return this.#guarded(() => this.#prepared(sql).all(...values)) as Row[];
  }

  /** Runs `work` atomically. With `synced`, it and all before it are on the disk when this returns. */
  transaction<T>(synced: boolean, work: () => T): T {
    if (synced !== this.#synced) this.exec(`PRAGMA synchronous = ${synced ? "FULL" : "NORMAL"}`);
    this.#synced = synced;
    this.run("BEGIN IMMEDIATE");
    try {
      const result = work();
      this.run("COMMIT");
      return result;
    } catch (error) {
      if (this.#db.isTransaction) this.run("ROLLBACK");
      throw error;
    }
  }

  /** Gives the space of deleted rows back to the disk. */
  reclaim(): void {
    // It frees a page at each step, and `exec` takes only the first.
    this.all("PRAGMA incremental_vacuum");
    this.exec("PRAGMA wal_checkpoint(TRUNCATE)");
  }

  /** Closes the database, folding its journal in. */
  close(): void {
    this.#db.close();
  }

  #prepared(sql: string): StatementSync {
    let statement = this.#statements.get(sql);
    if (!statement) this.#statements.set(sql, statement = this.#db.prepare(sql));
    return statement;
  }

  #guarded<T>(work: () => T): T {
    try {
      return work();
    } catch (cause) {
      const message = cause instanceof Error ? cause.message : "";
      const { path } = this;
      if (/malformed|not a database|corrupt/.test(message)) {
        const advice = "It was not changed: restore a backup, or move it aside to start with no sessions";
        throw new Failure("store.damaged", `${path} is damaged (${message}). ${advice}`, {
          path,
          try: `${shellJoin(["acpmux", "daemon", "stop"])} && ${shellJoin(["mv", path, `${path}.damaged`])}`,
        }, { cause });
      }
      if (!/disk|readonly|unable to open|locked/.test(message)) throw cause;
      throw new Failure("store.write_failed", `cannot write ${path}: ${message}. Nothing was stored or run`, {
        path,
        try: shellJoin(["df", "-h", parentOf(path)]),
      }, { cause });
    }
  }
}

function storedVersion(path: string): number {
  if (!entryAt(path)?.size) return 0;
  const db = new DatabaseSync(path, { readOnly: true });
  try {
    db.prepare("SELECT count(*) FROM sqlite_schema").get();
    return Number(db.prepare("PRAGMA user_version").get()?.user_version);
  } finally {
    db.close();
  }
}
