import type { Offers } from "../agents/settings.ts";
import type { Session, SessionEvent } from "../protocol/shapes.ts";
import { ChangeSignal } from "../system/waiting.ts";
import type { Database } from "../store/database.ts";
import { type Batch, latestRows, writeBatch } from "../store/event_log.ts";
import { nextRevision } from "./revision.ts";
import { type SessionRecord, summarize } from "./record.ts";

type Unstamped<E> = E extends unknown ? Omit<E, "seq" | "at" | "promptId"> : never;

/** A row of `sessions`. */
export interface SessionRow {
  key: number;
  record: string;
}

/**
 * One session's stored state. Every change goes through `commit`, which stores the record and its
 * events together; only then does anyone see them, the agent included.
 */
export class Ledger {
  readonly key: number;
  /** Rings after each commit. */
  readonly changed = new ChangeSignal();
  /** Change it only inside `commit`, and keep no part of it across one: a failed commit replaces it. */
  record: SessionRecord;
  /** The session as last committed. */
  summary: Session;
  #stored: string;
  #open: { batches: Batch[]; effects: (() => void)[] } | null = null;

  constructor(readonly db: Database, row: SessionRow, private readonly onChange: (before: Session) => void) {
    this.key = row.key;
    this.#stored = row.record;
    this.record = db.parse(row.record);
    this.summary = summarize(this.record, nextRevision());
  }

  /** Stores a new session. */
  static insert(db: Database, record: SessionRecord): SessionRow {
    const json = JSON.stringify(record);
    const sql = "INSERT INTO sessions (id, name, shared, record) VALUES (?, ?, ?, ?)";
    return { key: db.run(sql, record.id, record.name, Number(record.shared), json), record: json };
  }

  /**
   * Makes a change atomically, or not at all. `synced` puts it on the disk before anyone hears of it. So does
   * `reserved`, which is for ending things, and may use the room that is kept back for that on a full disk.
   */
  commit<T>(change: (record: SessionRecord) => T, durability?: "synced" | "reserved"): T {
    if (this.#open) return change(this.record);
    const store = () => this.#store(change, durability !== undefined);
    const { result, effects } = durability === "reserved" ? this.db.withReserve(store) : store();
    const before = this.summary;
    this.summary = summarize(this.record, nextRevision());
    this.onChange(before);
    for (const effect of effects) effect();
    this.changed.notify();
    return result;
  }

  /** Inside a commit: adds an event, by default to the running turn, and returns its number. */
  append(event: Unstamped<SessionEvent>, promptId = this.record.turn?.promptId ?? null): number {
    const seq = ++this.record.lastSeq;
    const { batches } = this.#open!;
    let batch = batches.at(-1);
    if (!batch || batch.promptId !== promptId) batches.push(batch = { firstSeq: seq, promptId, lines: [] });
    batch.lines.push(JSON.stringify({ seq, at: this.record.updatedAt, promptId, ...event }));
    return seq;
  }

  /** Inside a commit: the recent events whose JSON holds this text, latest first. */
  *latestEventsWith(text: string): Generator<SessionEvent> {
    const holding = (lines: string[]) => lines.filter((line) => line.includes(text)).reverse();
    for (const line of holding(this.#open!.batches.flatMap(({ lines }) => lines))) yield JSON.parse(line);
    for (const row of latestRows(this.db, this.key, this.summary.lastSeq)) {
      for (const line of row.includes(text) ? holding(row.split("\n")) : []) yield this.db.parse(line);
    }
  }

  /** Inside a commit: runs `effect` once the commit has succeeded. */
  afterCommit(effect: () => void): void {
    this.#open!.effects.push(effect);
  }

  /** What the agent last offered. */
  get offers(): Offers {
    const row = this.db.get<{ offers: string }>("SELECT offers FROM offers WHERE session = ?", this.key);
    return row ? this.db.parse(row.offers) : {};
  }

  set offers(offers: Offers) {
    this.db.run(
      "REPLACE INTO offers VALUES (?, ?, ?)",
      this.key,
      this.record.harness,
      JSON.stringify(offers),
    );
  }

  #store<T>(change: (record: SessionRecord) => T, synced: boolean): { result: T; effects: (() => void)[] } {
    const open = this.#open = { batches: [] as Batch[], effects: [] as (() => void)[] };
    try {
      const { result, json } = this.db.transaction(synced, () => {
        this.record.updatedAt = new Date().toISOString();
        const result = change(this.record);
        for (const batch of open.batches) writeBatch(this.db, this.key, batch);
        return { result, json: this.#save() };
      });
      this.#stored = json;
      return { result, effects: open.effects };
    } catch (error) {
      this.record = JSON.parse(this.#stored);
      throw error;
    } finally {
      this.#open = null;
    }
  }

  #save(): string {
    const { key, record, summary } = this;
    const json = JSON.stringify(record);
    this.db.run("UPDATE sessions SET last_seq = ?, record = ? WHERE key = ?", record.lastSeq, json, key);
    // The indexed columns are left alone when they can be: setting one rewrites its index page.
    const wasClosed = summary.status === "closed";
    if (record.name !== summary.name || record.shared !== summary.shared || wasClosed !== !!record.closedAt) {
      const sql = "UPDATE sessions SET name = ?, shared = ?, closed_at = ? WHERE key = ?";
      this.db.run(sql, record.name, Number(record.shared), record.closedAt, key);
    }
    return json;
  }
}
