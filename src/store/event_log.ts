import { PAGE_BYTES } from "../protocol/limits.ts";
import type { Database } from "./database.ts";
import { PLACE, SEQ_MASK } from "./migrations.ts";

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

/** Appends a batch to the log of the session with this key. */
export function writeBatch(db: Database, key: number, { firstSeq, promptId, lines }: Batch): void {
  const lastSeq = firstSeq + lines.length - 1;
  db.run(`INSERT INTO events VALUES (${PLACE}, ?, ?, ?)`, key, lastSeq, firstSeq, promptId, lines.join("\n"));
}

/** The rows up to `lastSeq`, latest first, for as far back as a few pages go. */
export function* latestRows(db: Database, key: number, lastSeq: number): Generator<string> {
  const sql = `SELECT first_seq AS first, lines FROM events WHERE place = ${PLACE}`;
  for (
    let [last, rows, size] = [lastSeq, 0, 0];
    last > 0 && rows < MAX_PAGE_ROWS && size < 4 * PAGE_BYTES;
    rows++
  ) {
    const { first, lines } = db.get<{ first: number; lines: string }>(sql, key, last) ?? db.damaged(MISSING);
    yield lines;
    [last, size] = [first - 1, size + lines.length];
  }
}

/** One page of events, as a JSON array, and the cursor to go on from. */
export function readEvents(db: Database, key: number, query: EventQuery): { json: string; next: number } {
  const end = Math.min(query.lastSeq, query.since + (query.limit ?? Infinity));
  const parts: string[] = [];
  let next = query.since;
  for (let rows = 0, size = 0; next < end && size < PAGE_BYTES && rows < MAX_PAGE_ROWS; rows++) {
    const only = query.promptId ?? null;
    const row = db.get<{ first: number; last: number; lines: string | null }>(
      `SELECT first_seq AS first, place & ${SEQ_MASK} AS last, iif(? IS NULL OR prompt_id = ?, lines, NULL) AS lines
       FROM events WHERE place > ${PLACE} ORDER BY place LIMIT 1`,
      only,
      only,
      key,
      next,
    );
    if (!row || row.first > next + 1 || row.last <= next) db.damaged(MISSING);
    if (row.lines !== null) {
      const whole = row.first > next && row.last <= end;
      const part = whole
        ? row.lines.replaceAll("\n", ",")
        : row.lines.split("\n").slice(next + 1 - row.first, end + 1 - row.first).join(",");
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
