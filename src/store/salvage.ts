/** Reading what can be read of a damaged database, which is not changed. What comes out is in the present format. */
import { DatabaseSync, type SQLInputValue } from "node:sqlite";
import { parentOf } from "../system/paths.ts";
import { statIfPresent } from "../system/strict_paths.ts";
import { unpack } from "./blobs.ts";
import { splitFormat1Record } from "./format_2.ts";
import type { Outgoing } from "./outbox.ts";
import type { Prompt, PromptPosition } from "./prompts.ts";
import { IN_SESSION, SEQ_MASK, type Transaction } from "./sql.ts";

type Row = Record<string, SQLInputValue>;

/** How many keys past the last readable one are tried, where a table's own end cannot be read. */
const PROBED_KEYS = 20_000;

/** A row of events that could be read whole. */
export interface SalvagedEvents {
  firstSeq: number;
  promptId: string | null;
  events: object[];
}

/** A prompt that could be read whole. One that was taken has no content. */
export interface SalvagedPrompt extends Prompt, PromptPosition {
  session: number;
  createdAt: string;
}

/** A damaged database. */
export class DamagedDatabase implements Disposable {
  readonly #db: DatabaseSync | null;

  constructor(private readonly path: string) {
    // Opening an empty file would delete the log beside it.
    this.#db = statIfPresent(path)?.size
      ? new DatabaseSync(path, { readOnly: true, defensive: false })
      : null;
    // With this, a file that is shorter than its header says is still read.
    this.#read("PRAGMA writable_schema = ON");
  }

  /** The sessions whose own rows can be read. Either part is undefined where only the other can. */
  sessions(): { key: number; spec: unknown; state: unknown }[] {
    const specs = new Map(this.#scan("specs").map(({ session, spec }) => [Number(session), spec]));
    const rows = this.#scan("sessions").map(({ key, record, state }) => ({
      key: Number(key),
      ...this.#parse(record)
        ? splitFormat1Record(String(record), parentOf(this.path))
        : { spec: specs.get(Number(key)), state },
    }));
    const known = new Set(rows.map(({ key }) => key));
    const specsAlone = [...specs].filter(([key]) => !known.has(key)).map(([key, spec]) => ({
      key,
      spec,
      state: null,
    }));
    return [...rows, ...specsAlone].map(({ key, spec, state }) => ({
      key,
      spec: this.#parse(spec),
      state: this.#parse(state),
    }));
  }

  /** Whether `sessions` is sure to have found every session. */
  hasWholeSessionList(): boolean {
    return ["sessions", "specs"].some((table) =>
      this.#read(`PRAGMA integrity_check(${table})`)[0]?.integrity_check === "ok"
    ) && this.sessions().every(({ spec }) => spec);
  }

  /** A session's readable events up to `lastSeq`, or as far as any are found, in order. There may be gaps. */
  *events(session: number, lastSeq: number | null): Generator<SalvagedEvents> {
    const sql = `SELECT place & ${SEQ_MASK} AS last, first_seq AS first, prompt_id, lines FROM events
      WHERE place BETWEEN (?1 << 32) + CAST(?2 AS INTEGER) AND (?1 << 32) + ${SEQ_MASK} ORDER BY place LIMIT 1`;
    for (let [seq, read] = [1, 0]; seq <= (lastSeq ?? read + PROBED_KEYS); seq++) {
      const [row] = this.#read(sql, session, seq);
      if (!row) continue;
      const [first, last] = [Number(row.first), Number(row.last)];
      const events = this.#parse<object[]>(`[${String(row.lines).replaceAll("\n", ",")}]`);
      if (events?.length !== last - first + 1 || first <= read || last > (lastSeq ?? last)) continue;
      yield { firstSeq: first, promptId: row.prompt_id as string | null, events };
      read = seq = last;
    }
  }

  /** The readable prompts of all sessions, in order. */
  prompts(): SalvagedPrompt[] {
    return this.#scan("prompts").flatMap((row) => {
      const content = row.state === "taken" ? [] : this.#parse<Prompt["content"]>(row.content);
      const { session, id, state, turn_id: turnId, since, created_at: createdAt, denied_by: deniedBy } = row;
      return content
        ? [{ session, id, state, turnId, since, createdAt, deniedBy, content } as SalvagedPrompt]
        : [];
    });
  }

  /** The readable messages to a session's agent. */
  outbox(session: number): Outgoing[] {
    return this.#read(
      `SELECT place & ${SEQ_MASK} AS n, message FROM outbox WHERE place ${IN_SESSION}`,
      session,
    )
      .flatMap(({ n, message }) => this.#parse(message) ? [{ n: Number(n), message: String(message) }] : []);
  }

  /** Copies the tables that need no mending, as far as they belong to these sessions or to none. */
  copyOtherTables(tx: Transaction, sessions: Set<number>): void {
    const tables = {
      offers: this.#scan("offers").filter(({ session, offers }) =>
        sessions.has(Number(session)) && this.#parse(offers)
      ),
      mirrors: this.#read("SELECT * FROM mirrors").filter(({ sessions }) => this.#parse(sessions)),
      leases: this.#read("SELECT * FROM leases").filter(({ lease }) => this.#parse(lease)),
      former_names: this.#read("SELECT CAST(hash AS TEXT) AS hash FROM former_names"),
    };
    for (const [table, rows] of Object.entries(tables)) {
      for (const values of rows.map((row) => Object.values(row))) {
        tx.run(`INSERT OR IGNORE INTO ${table} VALUES (${values.map(() => "?")})`, ...values);
      }
    }
  }

  [Symbol.dispose](): void {
    this.#db?.close();
  }

  /** Stored JSON with its large strings; undefined when any part of it cannot be read. */
  #parse<T>(packed: unknown): T | undefined {
    const blobs = {
      get: <R>(sql: string, ...values: SQLInputValue[]) => this.#read(sql, ...values)[0] as R | undefined,
      damaged: (why: string): never => {
        throw new SyntaxError(why);
      },
    };
    try {
      return typeof packed === "string" ? JSON.parse(unpack(blobs, packed)) : undefined;
    } catch (error) {
      if (error instanceof SyntaxError) return undefined;
      throw error;
    }
  }

  /** A table's rows, each looked up by its key, so that a damaged page costs only its own. */
  #scan(table: string): Row[] {
    const rows: Row[] = [];
    const [end] = this.#read(`SELECT max(rowid) AS key FROM ${table}`);
    for (let [key, last] = [1, 0]; key <= (end ? Number(end.key) : last + PROBED_KEYS); key++) {
      const sql = `SELECT rowid AS found, * FROM ${table} WHERE rowid >= ? ORDER BY rowid LIMIT 1`;
      const { found, ...row } = this.#read(sql, key)[0] ?? {};
      if (found === undefined || Number(found) < key) continue;
      rows.push(row);
      key = last = Number(found);
    }
    return rows;
  }

  /** The rows that a query yields before it meets damage. */
  #read(sql: string, ...values: SQLInputValue[]): Row[] {
    const rows: Row[] = [];
    try {
      for (const row of this.#db?.prepare(sql).iterate(...values) ?? []) rows.push(row);
    } catch (error) {
      // These say nothing of the data, so going on would leave out what can be read.
      if (error instanceof Error && /locked|unable to open|out of memory/.test(error.message)) throw error;
    }
    return rows;
  }
}
