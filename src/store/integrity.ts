import { DatabaseSync } from "node:sqlite";
import { failedWith } from "../protocol/failure.ts";
import type { Database } from "./database.ts";
import { SEQ_MASK } from "./migrations.ts";
import { statIfPresent } from "../system/strict_paths.ts";
import { storeError } from "./errors.ts";

/** SQL that says whether the `lines` of a row of `events` are JSON. */
export const VALID_LINES = "json_valid('[' || replace(lines, char(10), ',') || ']')";

/** Each finds a fault and names it. SQLite's own check sees the pages and indexes, but not what the rows hold. */
const CHECKS = [
  "SELECT integrity_check FROM pragma_integrity_check WHERE integrity_check != 'ok'",
  "SELECT 'a session is not JSON' FROM sessions WHERE NOT json_valid(record)",
  "SELECT 'a prompt is not JSON' FROM prompts WHERE content IS NOT NULL AND NOT json_valid(content)",
  `SELECT 'an event is not JSON' FROM events WHERE NOT ${VALID_LINES}`,
  `SELECT 'events are missing' FROM sessions WHERE last_seq != (
     SELECT total((place & ${SEQ_MASK}) - first_seq + 1) FROM events WHERE place BETWEEN key << 32 AND (key + 1) << 32
   )`,
];

/** Checks one table and its indexes. @throws {Failure} When it is damaged. */
export function checkTable(db: Database, table: "sessions"): void {
  const verdict = db.get<{ integrity_check: string }>(`PRAGMA integrity_check(${table})`)?.integrity_check;
  if (verdict !== "ok") db.damaged(String(verdict));
}

/** Reads the whole database, changing nothing, and returns what is wrong with it; null when it is sound. It blocks. */
export function findDamage(path: string): string | null {
  if (statIfPresent(path)?.size === 0) return "it is empty";
  try {
    using db = new DatabaseSync(path, { readOnly: true, timeout: 2000 });
    db.exec("BEGIN");
    for (const sql of CHECKS) {
      const fault = db.prepare(sql).get();
      if (fault) return String(Object.values(fault)[0]).split("\n").slice(0, 2).join(" ");
    }
    return null;
  } catch (error) {
    if (failedWith(storeError(path, error), "store.damaged")) return (error as Error).message;
    throw error;
  }
}
