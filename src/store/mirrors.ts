/** The stored copies of the hosts' session lists. */
import type { Session } from "../protocol/shapes.ts";
import type { Database } from "./database.ts";

/** A host's sessions as last stored, unless its URL has changed since. */
export function loadMirror(db: Database, host: string, url: string): Session[] {
  const row = db.get<{ sessions: string }>(
    "SELECT sessions FROM mirrors WHERE host = ? AND url = ?",
    host,
    url,
  );
  return db.parse(row?.sessions ?? "[]");
}

/** Replaces a host's stored list. With `wipe`, no trace of the earlier one stays in the files. */
export function saveMirror(
  db: Database,
  host: string,
  url: string,
  sessions: Session[],
  wipe: boolean,
): void {
  db.transaction(
    "unsynced",
    (tx) => tx.run("REPLACE INTO mirrors VALUES (?, ?, ?)", host, url, JSON.stringify(sessions)),
  );
  if (wipe) db.wipeSoon();
}

/** Deletes the stored lists of all hosts but these. */
export function deleteOtherMirrors(db: Database, kept: { name: string; url: string }[]): void {
  for (const row of db.all<{ host: string; url: string }>("SELECT host, url FROM mirrors")) {
    if (kept.some(({ name, url }) => name === row.host && url === row.url)) continue;
    db.transaction("unsynced", (tx) => tx.run("DELETE FROM mirrors WHERE host = ?", row.host));
    db.wipeSoon();
  }
}
