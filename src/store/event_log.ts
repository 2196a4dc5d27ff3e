/** The sessions' transcripts. A row is a run of events of one turn, a line of packed JSON each, keyed by its last. */
import { PAGE_BYTES } from "../protocol/limits.ts";
import type { SessionEvent } from "../protocol/shapes.ts";
import { unpack } from "./blobs.ts";
import { type Queryable, ROW_KEY, SEQ_MASK, type Transaction } from "./sql.ts";

/** Consecutive events of one turn, stored as one row. */
export interface Batch {
  firstSeq: number;
  promptId: string | null;
  lines: string[];
}

/** Which events to read. */
export interface EventQuery {
  since: number;
  lastSeq: number;
  promptId?: string;
  limit?: number;
}

/** Rows that one page looks at, so that skipping other turns' events takes no long step either. */
const MAX_PAGE_ROWS = 2000;
const MISSING = "events are missing";

/** Appends a batch to a session's log. */
export function writeBatch(tx: Transaction, session: number, { firstSeq, promptId, lines }: Batch): void {
  const lastSeq = firstSeq + lines.length - 1;
  tx.run(
    `INSERT INTO events VALUES (${ROW_KEY}, ?, ?, ?)`,
    session,
    lastSeq,
    firstSeq,
    promptId,
    lines.join("\n"),
  );
}

/** The events among these lines whose JSON holds `text`, latest first. */
export function* eventsHolding(db: Queryable, lines: string[], text: string): Generator<SessionEvent> {
  for (const line of lines.filter((line) => line.includes(text)).reverse()) yield db.parse(unpack(db, line));
}

/** The events up to `lastSeq` whose JSON holds `text`, latest first, for as far back as a few pages go. */
export function* latestEventsWith(
  db: Queryable,
  session: number,
  lastSeq: number,
  text: string,
): Generator<SessionEvent> {
  const sql = `SELECT first_seq AS first, lines FROM events WHERE place = ${ROW_KEY}`;
  for (
    let [last, rows, size] = [lastSeq, 0, 0];
    last > 0 && rows < MAX_PAGE_ROWS && size < 4 * PAGE_BYTES;
    rows++
  ) {
    const { first, lines } = db.get<{ first: number; lines: string }>(sql, session, last) ??
      db.damaged(MISSING);
    if (lines.includes(text)) yield* eventsHolding(db, lines.split("\n"), text);
    [last, size] = [first - 1, size + lines.length];
  }
}

/** One page of events, as a JSON array, and the cursor to go on from. */
export function readEvents(
  db: Queryable,
  session: number,
  query: EventQuery,
): { json: string; next: number } {
  const end = Math.min(query.lastSeq, query.since + (query.limit ?? Infinity));
  const only = query.promptId ?? null;
  const parts: string[] = [];
  let next = query.since;
  for (let rows = 0, size = 0; next < end && size < PAGE_BYTES && rows < MAX_PAGE_ROWS; rows++) {
    const row = db.get<{ first: number; last: number; lines: string | null }>(
      `SELECT first_seq AS first, place & ${SEQ_MASK} AS last, iif(? IS NULL OR prompt_id = ?, lines, NULL) AS lines
       FROM events WHERE place > ${ROW_KEY} ORDER BY place LIMIT 1`,
      only,
      only,
      session,
      next,
    );
    if (!row || row.first > next + 1 || row.last <= next) db.damaged(MISSING);
    if (row.lines !== null) {
      const whole = row.first > next && row.last <= end;
      const packed = whole
        ? row.lines.replaceAll("\n", ",")
        : row.lines.split("\n").slice(next + 1 - row.first, end + 1 - row.first).join(",");
      const part = unpack(db, packed);
      parts.push(part);
      size += part.length;
    }
    next = Math.min(row.last, end);
  }
  const json = `[${parts.join(",")}]`;
  // SQLite does not notice damage inside a row, and a client cannot tell a page that is not JSON from a broken link.
  if (!db.get<{ valid: number }>("SELECT json_valid(?) AS valid", json)?.valid) {
    db.damaged("an event is not JSON");
  }
  return { json, next };
}
