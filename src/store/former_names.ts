/** The names that sessions have had. Only hashes are kept, so that a purge leaves no name to read. */
import { createHash } from "node:crypto";
import type { Queryable, Transaction } from "./sql.ts";

const hashOf = (name: string) => createHash("sha256").update(name).digest().readBigInt64BE();

/** Records that a session has had this name. */
export function rememberName(tx: Transaction, name: string): void {
  tx.run("INSERT OR IGNORE INTO former_names VALUES (?)", hashOf(name));
}

/** Whether a session that was renamed or deleted had this name. */
export function isFormerName(db: Queryable, name: string): boolean {
  return db.get("SELECT 1 FROM former_names WHERE hash = ?", hashOf(name)) !== undefined;
}
