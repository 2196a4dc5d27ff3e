import { DatabaseSync } from "node:sqlite";
import { failedWith } from "../protocol/failure.ts";
import { validPacked } from "./blobs.ts";
import { SEQ_MASK } from "./sql.ts";
import type { Home } from "../system/home.ts";
import { entriesIn, statIfPresent } from "../system/strict_paths.ts";
import { damagedStore, storeError } from "./errors.ts";

/** Each finds a fault and names it. SQLite's own check sees the pages and indexes, but not what the rows hold. */
const CHECKS = [
  "SELECT integrity_check FROM pragma_integrity_check WHERE integrity_check != 'ok'",
  `SELECT 'a prompt is not JSON' FROM prompts WHERE content IS NOT NULL AND NOT ${validPacked("content")}`,
  `SELECT 'an event is not JSON' FROM events WHERE NOT ${
    validPacked("'[' || replace(lines, char(10), ',') || ']'")
  }`,
  `SELECT 'events are missing' FROM sessions WHERE last_seq != (
     SELECT total((place & ${SEQ_MASK}) - first_seq + 1) FROM events WHERE place BETWEEN key << 32 AND (key + 1) << 32
   )`,
];

/** The checks of the rows that format 1, which a repair may meet too, holds in another way. */
const FORMAT_1_CHECKS = ["SELECT 'a session is not JSON' FROM sessions WHERE NOT json_valid(record)"];
const LATER_CHECKS = [
  `SELECT 'a session is not JSON' FROM sessions LEFT JOIN specs ON session = key
   WHERE NOT (json_valid(state) AND json_valid(coalesce(spec, '')))`,
  "SELECT 'a large string is not JSON' FROM blobs WHERE NOT json_valid(json)",
];

/** Whether the database is gone from a home that still has agents. A daemon with a new one would end them as unknown. */
export function isLost({ database, agents }: Home): boolean {
  return !statIfPresent(database) && entriesIn(agents).length > 0;
}

/** @throws {Failure} When the database `isLost`. */
export function checkNotLost(home: Home): void {
  if (isLost(home)) throw damagedStore(home.database, "it is gone, and its agents are not");
}

/** Reads the whole database, changing nothing, and returns what is wrong with it; null when it is sound. It blocks. */
export function findDamage(path: string): string | null {
  if (statIfPresent(path)?.size === 0) return "it is empty";
  try {
    using db = new DatabaseSync(path, { readOnly: true, timeout: 2000 });
    db.exec("BEGIN");
    const version = db.prepare("PRAGMA user_version").get()?.user_version;
    for (const sql of [...CHECKS, ...version === 1 ? FORMAT_1_CHECKS : LATER_CHECKS]) {
      const fault = db.prepare(sql).get();
      if (fault) return String(Object.values(fault)[0]).split("\n").slice(0, 2).join(" ");
    }
    return null;
  } catch (error) {
    if (failedWith(storeError(path, error), "store.damaged")) return (error as Error).message;
    throw error;
  }
}
