/** Copying what can be read of a damaged database into a new one. */
import { DatabaseSync, type SQLInputValue } from "node:sqlite";
import { IN_SESSION, MIGRATIONS, PLACE, SEQ_MASK } from "./migrations.ts";
import { statIfPresent } from "../system/strict_paths.ts";
import { VALID_LINES } from "./integrity.ts";

type Row = Record<string, SQLInputValue>;

/** How many keys past the last readable one are tried, where the table's own end cannot be read. */
const PROBED_KEYS = 20_000;
/** Lost events are stood in for by rows of this many. */
const FILLER_ROW = 1000;

/** A stored session. `record` is its JSON. */
export interface SalvagedSession {
  key: number;
  record: string;
}

/** What was copied of one session's transcript. */
export interface SalvagedEvents {
  lastSeq: number;
  lost: number;
  /** The prompts whose turns have an end among them. */
  ended: Set<string>;
}

/** A damaged database, which is only read, and the new one of the same format that is being filled. */
export class Salvage implements Disposable {
  readonly #from: DatabaseSync | null;
  readonly #to: DatabaseSync;

  constructor(damaged: string, fresh: string) {
    // Opening an empty file would delete the log beside it.
    const opened = statIfPresent(damaged)?.size
      ? new DatabaseSync(damaged, { readOnly: true, defensive: false })
      : null;
    this.#from = opened;
    // With this, a file that is shorter than its header says is still read.
    this.#read("PRAGMA writable_schema = ON");
    const version = Math.min(
      Number(this.#read("PRAGMA user_version")[0]?.user_version) || Infinity,
      MIGRATIONS.length,
    );
    this.#to = new DatabaseSync(fresh);
    this.#to.exec(`PRAGMA auto_vacuum = INCREMENTAL; PRAGMA secure_delete = ON; PRAGMA fullfsync = ON; BEGIN;
      ${MIGRATIONS.slice(0, version).join(";")}; PRAGMA user_version = ${version}`);
  }

  /** The sessions whose own rows can be read. */
  sessions(): SalvagedSession[] {
    const rows = this.#scan("sessions", "key, record");
    return rows.filter(({ record }) => isJson(record)).map(({ key, record }) => ({
      key: Number(key),
      record: String(record),
    }));
  }

  /** Copies a session's events up to `lastSeq`, or all that are found. Each that is lost gets a stand-in. */
  copyEvents(key: number, lastSeq: number | null): SalvagedEvents {
    const copied: SalvagedEvents = { lastSeq: 0, lost: 0, ended: new Set() };
    const sql =
      `SELECT place & ${SEQ_MASK} AS last, first_seq AS first, prompt_id, iif(${VALID_LINES}, lines) AS lines
      FROM events WHERE place ${IN_SESSION} AND place >= (?1 << 32) + CAST(?2 AS INTEGER) ORDER BY place LIMIT 1`;
    for (let seq = 1; seq <= (lastSeq ?? copied.lastSeq + PROBED_KEYS); seq++) {
      const [row] = this.#read(sql, key, seq);
      const [first, last] = [Number(row?.first), Number(row?.last)];
      const lines = typeof row?.lines === "string" ? row.lines.split("\n") : [];
      if (!row || first <= copied.lastSeq || last > (lastSeq ?? last) || lines.length !== last - first + 1) {
        continue;
      }
      this.#fillGap(key, copied, first - 1);
      this.addEvents(key, first, row.prompt_id as string | null, lines);
      if (lines.some((line) => line.includes('"turn_end"') && JSON.parse(line).type === "turn_end")) {
        copied.ended.add(String(row.prompt_id));
      }
      copied.lastSeq = seq = last;
    }
    this.#fillGap(key, copied, lastSeq ?? 0);
    return copied;
  }

  /** Adds consecutive events of one turn. */
  addEvents(key: number, firstSeq: number, promptId: string | null, lines: string[]): void {
    this.#to.prepare(`INSERT INTO events VALUES (${PLACE}, ?, ?, ?)`)
      .run(key, firstSeq + lines.length - 1, firstSeq, promptId, lines.join("\n"));
  }

  /** Copies the rows, other than events, that belong to these sessions or to none. */
  copyOtherRows(keys: Set<number>): void {
    const owned = ({ session }: Row) => keys.has(Number(session));
    this.#copy(
      "prompts",
      this.#scan("prompts").filter((row) => owned(row) && (row.content === null || isJson(row.content))),
    );
    this.#copy("offers", this.#scan("offers").filter((row) => owned(row) && isJson(row.offers)));
    for (const key of keys) {
      const rows = this.#read(
        `SELECT CAST(place AS TEXT) AS place, message FROM outbox WHERE place ${IN_SESSION}`,
        key,
      );
      this.#copy("outbox", rows.filter(({ message }) => isJson(message)));
    }
    this.#copy("mirrors", this.#read("SELECT * FROM mirrors").filter(({ sessions }) => isJson(sessions)));
    this.#copy("leases", this.#read("SELECT * FROM leases").filter(({ lease }) => isJson(lease)));
    this.#copy("former_names", this.#read("SELECT CAST(hash AS TEXT) AS hash FROM former_names"));
  }

  /** A session's prompts, as copied. */
  prompts(key: number): { id: string; state: string; turnId: string }[] {
    return this.#to.prepare("SELECT id, state, turn_id AS turnId FROM prompts WHERE session = ?").all(
      key,
    ) as never;
  }

  /** Deletes the messages to an agent that is not taken over, and the prompts that were being steered into its turn. */
  forgetRun(key: number): void {
    this.#to.prepare(`DELETE FROM outbox WHERE place ${IN_SESSION}`).run(key);
    this.#to.prepare("DELETE FROM prompts WHERE session = ? AND state = 'steering'").run(key);
  }

  /** Adds a session's own row. */
  addSession(
    key: number,
    record: { id: string; name: string; closedAt: string | null; shared: boolean; lastSeq: number },
  ) {
    const { id, name, closedAt, shared, lastSeq } = record;
    this.#to.prepare("INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?, 0, ?)")
      .run(key, id, name, closedAt, Number(shared), lastSeq, JSON.stringify(record));
  }

  /** Puts the new database on the disk. */
  commit(): void {
    this.#to.exec("COMMIT");
  }

  [Symbol.dispose](): void {
    this.#from?.close();
    this.#to.close();
  }

  /** Sequence numbers have no gaps, and clients hold cursors. The first stand-in says what is lost; the rest are blank. */
  #fillGap(key: number, copied: SalvagedEvents, end: number): void {
    const [first, at] = [copied.lastSeq + 1, new Date().toISOString()];
    const message = `events ${first} to ${end} were lost to damage in the database`;
    const blank = { sessionUpdate: "agent_thought_chunk", content: { type: "text", text: "" } };
    for (let from = first; from <= end; from += FILLER_ROW) {
      const lines = Array.from({ length: Math.min(FILLER_ROW, end - from + 1) }, (_, index) => {
        const seq = from + index;
        const event = seq === first
          ? { type: "notice", kind: "events_lost", message }
          : { type: "update", update: blank };
        return JSON.stringify({ seq, at, promptId: null, ...event });
      });
      this.addEvents(key, from, null, lines);
      copied.lost += lines.length;
      copied.lastSeq += lines.length;
    }
  }

  /** A table's rows, each looked up by its key, so that a damaged page costs only its own. */
  #scan(table: string, columns = "*"): Row[] {
    const rows: Row[] = [];
    const end = this.#read(`SELECT max(rowid) AS key FROM ${table}`)[0];
    for (let key = 1, last = 0; key <= (end ? Number(end.key) : last + PROBED_KEYS); key++) {
      const sql = `SELECT rowid AS found, ${columns} FROM ${table} WHERE rowid >= ? ORDER BY rowid LIMIT 1`;
      const { found, ...row } = this.#read(sql, key)[0] ?? {};
      if (found === undefined || Number(found) < key) continue;
      rows.push(row);
      key = last = Number(found);
    }
    return rows;
  }

  #copy(table: string, rows: Row[]): void {
    for (const values of rows.map((row) => Object.values(row))) {
      this.#to.prepare(`INSERT OR IGNORE INTO ${table} VALUES (${values.map(() => "?")})`).run(...values);
    }
  }

  /** The rows that a query yields before it meets damage. */
  #read(sql: string, ...values: SQLInputValue[]): Row[] {
    const rows: Row[] = [];
    try {
      for (const row of this.#from?.prepare(sql).iterate(...values) ?? []) rows.push(row);
    } catch (error) {
      // These say nothing of the data, so going on would leave out what can be read.
      if (error instanceof Error && /locked|unable to open|out of memory/.test(error.message)) throw error;
    }
    return rows;
  }
}

function isJson(value: unknown): boolean {
  try {
    return typeof value === "string" && typeof JSON.parse(value) === "object";
  } catch {
    return false;
  }
}
