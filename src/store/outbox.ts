/** The numbered messages to a session's agent that it is not yet known to have read. */
import { IN_SESSION, type Queryable, ROW_KEY, SEQ_MASK, type Transaction } from "./sql.ts";

/** A message to an agent, as JSON. */
export interface Outgoing {
  n: number;
  message: string;
}

/** Stores a message. */
export function addOutgoing(tx: Transaction, session: number, { n, message }: Outgoing): void {
  tx.run(`INSERT INTO outbox VALUES (${ROW_KEY}, ?)`, session, n, message);
}

/** The stored messages, in order. */
export function unconfirmed(db: Queryable, session: number): Outgoing[] {
  return db.all(
    `SELECT place & ${SEQ_MASK} AS n, message FROM outbox WHERE place ${IN_SESSION} ORDER BY place`,
    session,
  );
}

/** Deletes the messages up to number `n`, or all of them. */
export function confirmUpTo(tx: Transaction, session: number, n = Number(SEQ_MASK)): void {
  tx.run(`DELETE FROM outbox WHERE place BETWEEN ${ROW_KEY} AND ${ROW_KEY}`, session, 0, session, n);
}
