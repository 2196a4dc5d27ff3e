import type { Database } from "./database.ts";
import type { ProcessId } from "../system/processes.ts";

/** A session that is removed when a process on this machine ends. Part of the database's format. */
export interface Lease {
  id: string;
  /** Its id, after `HOST/` for one on a host. */
  session: string;
  kind: "always" | "unanswered";
  owner: ProcessId;
  boot: string;
  /** Its start has been answered, so a session that is not found is gone. */
  confirmed: boolean;
}

/** Every stored lease. */
export function loadLeases(db: Database): Lease[] {
  return db.all<{ lease: string }>("SELECT lease FROM leases").map(({ lease }) => db.parse(lease));
}

/** Stores a lease, or its new state. */
export function saveLease(db: Database, { id, session, kind, owner, boot, confirmed }: Lease): void {
  const json = JSON.stringify({ id, session, kind, owner, boot, confirmed });
  db.transaction("unsynced", (tx) => tx.run("REPLACE INTO leases VALUES (?, ?)", id, json));
}

/** Deletes a lease for good: one that came back after a power cut would remove a session that is in use. */
export function deleteLease(db: Database, id: string): void {
  db.transaction("synced", (tx) => tx.run("DELETE FROM leases WHERE id = ?", id));
}
