import { DatabaseSync, type StatementSync } from "node:sqlite";
import { statIfPresent } from "../system/strict_paths.ts";
import { wipeCheckpointedPages } from "./page_wiper.ts";

const WAL_LIMIT_BYTES = 8 << 20;

/**
 * `fullfsync` is for macOS, where a plain `fsync` leaves data in the drive's cache. Checkpoints are not automatic
 * because each must be followed by `wipeCheckpointedPages`.
 */
const SETTINGS = `PRAGMA busy_timeout = 2000; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
  PRAGMA journal_size_limit = ${WAL_LIMIT_BYTES}; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
  PRAGMA wal_autocheckpoint = 0`;

/** One open connection to the database, and its files. Errors are SQLite's own. */
export class DatabaseFile {
  readonly sqlite: DatabaseSync;
  readonly #statements = new Map<string, StatementSync>();
  /** Open until the connection has closed: closing any descriptor of a file drops the process's locks on it. */
  readonly #file: Deno.FsFile;
  readonly #wal: Deno.FsFile;
  readonly #inodes: (number | null)[];
  #stamp: string;

  constructor(private readonly path: string) {
    // Not defensive, because a purge edits one of the search index's own tables.
    this.sqlite = new DatabaseSync(path, { defensive: false });
    try {
      this.sqlite.exec(`${SETTINGS}; SELECT count(*) FROM sqlite_schema`);
      this.#file = Deno.openSync(path, { read: true, write: true });
      this.#wal = Deno.openSync(`${path}-wal`);
    } catch (error) {
      this.sqlite.close();
      throw error;
    }
    this.#inodes = [this.#file, this.#wal].map((file) => file.statSync().ino);
    this.#stamp = this.#currentStamp();
  }

  /** The statement for this SQL, prepared once. */
  prepared(sql: string): StatementSync {
    let statement = this.#statements.get(sql);
    if (!statement) this.#statements.set(sql, statement = this.sqlite.prepare(sql));
    return statement;
  }

  /** Whether the files at the database's path are still those that are open. */
  state(): "in place" | "deleted" | "replaced" {
    const [file, wal] = [statIfPresent(this.path)?.ino, statIfPresent(`${this.path}-wal`)?.ino];
    if (file !== undefined && file !== this.#inodes[0]) return "replaced";
    return file !== undefined && wal === this.#inodes[1] ? "in place" : "deleted";
  }

  /** Whether another program has written to the database's own file since this was last asked. */
  writtenByOthers(): boolean {
    const before = this.#stamp;
    return before !== (this.#stamp = this.#currentStamp());
  }

  /** How many pages wait in the log for a checkpoint. */
  backlog(): number {
    const { log, checkpointed } = this.#walState("NOOP");
    return log - checkpointed;
  }

  /** Copies the log into the database. False when another process, which is reading, has kept some of it back. */
  checkpoint(): boolean {
    return this.#writing(() => {
      const { log, checkpointed } = this.#walState("PASSIVE");
      if (checkpointed > 0) wipeCheckpointedPages(this.#file, this.#wal, checkpointed);
      return log === checkpointed;
    });
  }

  /** Checkpoints, and gives the log's space back. False when a reader is in the way. */
  emptyLog(): boolean {
    if (!this.checkpoint()) return false;
    this.sqlite.exec("PRAGMA busy_timeout = 0");
    try {
      return !this.#writing(() => this.#walState("TRUNCATE")).busy;
    } finally {
      this.sqlite.exec("PRAGMA busy_timeout = 2000");
    }
  }

  /** Puts every commit so far on the disk. It needs no room. */
  sync(): void {
    this.#wal.syncSync();
  }

  close(): void {
    this.sqlite.close();
    this.#file.close();
    this.#wal.close();
  }

  /** Runs work that writes to the database's own file, without hiding an earlier write by others. */
  #writing<T>(work: () => T): T {
    const untouched = this.#stamp === this.#currentStamp();
    try {
      return work();
    } finally {
      if (untouched) this.#stamp = this.#currentStamp();
    }
  }

  #currentStamp(): string {
    const { size, mtime } = this.#file.statSync();
    return `${size} ${mtime?.getTime()}`;
  }

  #walState(mode: "NOOP" | "PASSIVE" | "TRUNCATE") {
    return this.prepared(`PRAGMA wal_checkpoint(${mode})`).get() as Record<
      "busy" | "log" | "checkpointed",
      number
    >;
  }
}

/** Folds in the log that a killed daemon has left, so that the database is one file. No daemon may run meanwhile. */
export function foldLog(path: string): void {
  const file = new DatabaseFile(path);
  try {
    file.emptyLog();
  } finally {
    file.close();
  }
}
