/**
 * Bringing a database to the present format. It is migrated as a copy, so that a failure changes nothing, and the
 * old file stays beside it until the new daemon first acknowledges something. Until then the roll-back of
 * `host update` can put it back for the old binary; afterwards there is nothing to put back.
 */
import { DatabaseSync } from "node:sqlite";
import { Failure, messageOf } from "../protocol/failure.ts";
import { removeIfPresent, syncToDisk } from "../system/files.ts";
import { parentOf } from "../system/paths.ts";
import { statIfPresent } from "../system/strict_paths.ts";
import { damagedStore, unwritableStore } from "./errors.ts";
import { MIGRATIONS } from "./migrations.ts";
import { wipeAllPages } from "./page_wiper.ts";
import { ROLLBACK_SUFFIX } from "./rollback.ts";

/** The smallest page that SQLite has. */
const MIN_FILE_BYTES = 512;

/** Makes the database, or migrates it. A newer or damaged one is left untouched. Errors are SQLite's own. */
export function prepareDatabase(path: string): void {
  const version = storedVersion(path);
  if (version === MIGRATIONS.length) return;
  if (version !== null && version > MIGRATIONS.length) {
    const message = `${path} has format ${version}, and this acpmux reads up to ${MIGRATIONS.length}; ` +
      "install the newer acpmux again, or set ACPMUX_HOME to another folder";
    throw new Failure("store.newer", message, { path });
  }
  const draft = `${path}.migrating`;
  try {
    removeIfPresent(draft);
    if (version) copyWithoutDeletedText(path, draft);
    migrate(draft, version ?? 0, parentOf(path));
  } catch (error) {
    removeIfPresent(draft);
    if (error instanceof SyntaxError) throw damagedStore(path, "a session is not JSON", error);
    if (!version || !/disk is full|os error 28/.test(messageOf(error))) throw error;
    const mib = Math.ceil(2 * Deno.statSync(path).size / (1 << 20));
    throw unwritableStore(path, `the disk is full, and its upgrade needs up to ${mib} MiB for a copy`, error);
  }
  removeIfPresent(path + ROLLBACK_SUFFIX);
  if (version) Deno.linkSync(path, path + ROLLBACK_SUFFIX);
  // A log that an earlier file left would be taken for the new one's.
  for (const suffix of ["-wal", "-shm"]) removeIfPresent(path + suffix);
  Deno.renameSync(draft, path);
  syncToDisk(parentOf(path));
}

function storedVersion(path: string): number | null {
  const size = statIfPresent(path)?.size;
  if (size === undefined) return null;
  // SQLite would take it for a new database, whose daemon would then end every agent as unknown.
  if (size < MIN_FILE_BYTES) throw damagedStore(path, size === 0 ? "it is empty" : "it is cut short");
  using db = new DatabaseSync(path, { readOnly: true });
  db.prepare("SELECT count(*) FROM sqlite_schema").get();
  return Number(db.prepare("PRAGMA user_version").get()?.user_version);
}

function copyWithoutDeletedText(path: string, copy: string): void {
  using db = new DatabaseSync(path, { timeout: 2000 });
  // The file that is kept for a roll-back must be whole without its log.
  if (db.prepare("PRAGMA wal_checkpoint(TRUNCATE)").get()?.busy) throw new Error("database is locked");
  db.prepare("VACUUM INTO ?").run(copy);
}

function migrate(draft: string, from: number, home: string): void {
  // Not defensive, which would forbid going without a journal. A draft that fails is thrown away whole.
  const db = new DatabaseSync(draft, { defensive: false });
  try {
    db.exec("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = OFF; PRAGMA secure_delete = ON; BEGIN");
    for (const migration of MIGRATIONS.slice(from)) migration(db, home);
    db.exec(`PRAGMA user_version = ${MIGRATIONS.length}; COMMIT`);
    db.prepare("PRAGMA incremental_vacuum").all();
  } finally {
    db.close();
  }
  using file = Deno.openSync(draft, { read: true, write: true });
  wipeAllPages(file);
  file.syncSync();
}
