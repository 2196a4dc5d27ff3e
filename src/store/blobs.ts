/**
 * Large strings are stored once, by hash, outside the rows of events and prompts. In a row, such a string is `MARK`
 * and its hash, in quotes. JSON text never holds a raw control character, so no content can pass for a reference.
 */
import { createHash } from "node:crypto";
import type { Queryable, Transaction } from "./sql.ts";

/** JSON that is shorter than this holds no large string. */
export const LARGE_LENGTH = 32 << 10;
const MARK = "\x01";
const REFERENCE = new RegExp(`"${MARK}([\\da-f]{64})"`, "g");

/** SQL that says whether a column of packed JSON is well formed. */
export const validPacked = (column: string) => `json_valid(replace(${column}, char(1), ''))`;

/** A value as JSON for a row of this session, with its large strings moved out. */
export function pack(tx: Transaction, session: number, value: unknown): string {
  const json = JSON.stringify(value);
  if (json.length < LARGE_LENGTH) return json;
  const placeholder = crypto.randomUUID();
  return JSON.stringify(
    value,
    (_, part) =>
      typeof part === "string" && part.length >= LARGE_LENGTH ? placeholder + save(tx, session, part) : part,
  ).replaceAll(placeholder, MARK);
}

/** Whether packed text lacks any of its strings. */
export function holdsBlobs(packed: string): boolean {
  return packed.includes(MARK);
}

/** Packed text with its large strings back in it. */
export function unpack(db: Pick<Queryable, "get" | "damaged">, packed: string): string {
  if (!holdsBlobs(packed)) return packed;
  return packed.replace(REFERENCE, (_, hash: string) => {
    const row = db.get<{ json: string }>("SELECT json FROM blobs WHERE hash = ?", hash);
    return row?.json ?? db.damaged("a large string is missing");
  });
}

/** Gives up one of a deleted session's strings, which goes unless another session has it. Returns its size, or null for none. */
export function releaseOneBlob(tx: Transaction, session: number): number | null {
  const hash = tx.get<{ hash: string }>("SELECT hash FROM blob_users WHERE session = ? LIMIT 1", session)
    ?.hash;
  if (hash === undefined) return null;
  tx.run("DELETE FROM blob_users WHERE session = ? AND hash = ?", session, hash);
  if (tx.get("SELECT 1 FROM blob_users WHERE hash = ?", hash)) return 0;
  const size = tx.get<{ size: number }>("SELECT octet_length(json) AS size FROM blobs WHERE hash = ?", hash)
    ?.size;
  tx.run("DELETE FROM blobs WHERE hash = ?", hash);
  return size ?? 0;
}

function save(tx: Transaction, session: number, text: string): string {
  const json = JSON.stringify(text);
  const hash = createHash("sha256").update(json).digest("hex");
  if (!tx.get("SELECT 1 FROM blobs WHERE hash = ?", hash)) {
    tx.run("INSERT INTO blobs VALUES (?, ?)", hash, json);
  }
  tx.run("INSERT OR IGNORE INTO blob_users VALUES (?, ?)", session, hash);
  return hash;
}
