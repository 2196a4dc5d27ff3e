import type { Offers } from "../agents/settings.ts";
import type { Session, SessionEvent } from "../protocol/shapes.ts";
import type { Database } from "../store/database.ts";
import { writeBatch } from "../store/event_log.ts";
import type { Outgoing } from "../store/outbox.ts";
import { RecentEvents } from "../store/recent_events.ts";
import { saveSecrets, splitSecrets } from "../store/secrets.ts";
import {
  insertSession,
  loadOffers,
  type SessionRow,
  updateColumns,
  updateSpec,
  updateState,
} from "../store/session_rows.ts";
import type { Durability, Transaction } from "../store/sql.ts";
import { ChangeSignal, delay } from "../system/waiting.ts";
import { Change, type Unstamped } from "./change.ts";
import { closedAt, type Life } from "./life.ts";
import {
  columnsOf,
  initialState,
  type SessionSpec,
  type SessionState,
  type Setup,
  summarize,
} from "./record.ts";
import { nextRevision } from "./revision.ts";

const EVENTS_PER_COMMIT = 100;

/** Who hears of a session's commits. */
export interface CommitListener {
  /** The session has changed from this summary. */
  changed(before: Session): void;
  /** A message to the agent has been stored. */
  send(outgoing: Outgoing): void;
}

/** What a new session begins with, besides its spec. */
export interface Origin {
  /** The variables to keep among its secrets. */
  env?: Record<string, string>;
  /** The agent's conversation that it carries on. */
  conversationId?: string;
  /** The summary that its first prompt carries. */
  handover?: string;
  /** What its transcript begins with. */
  events?: Unstamped<SessionEvent>[];
  /** Stores what it brings from another machine. */
  fill?(session: StoredSession): Promise<void>;
  /** Takes back what has been done for it, if its start fails. */
  undo?(): Promise<void>;
  setup?: Pick<Setup, "command" | "typed">;
}

/** One session as it is stored. Every change goes through `commit`. */
export class StoredSession {
  readonly key: number;
  /** Signalled after each commit. */
  readonly changed = new ChangeSignal();
  readonly recent = new RecentEvents();
  spec: Readonly<SessionSpec>;
  /** Keep no part of it across a commit: one that fails replaces it. */
  state: Readonly<SessionState>;
  /** The session as last committed. */
  summary: Session;
  #storedState: string;

  constructor(readonly db: Database, row: SessionRow, private readonly listener: CommitListener) {
    this.key = row.key;
    this.spec = db.parse(row.spec);
    this.state = db.parse(this.#storedState = row.state);
    this.summary = summarize(this, nextRevision());
  }

  /** Stores a new session, with its secrets in their file. */
  static insert(
    db: Database,
    asked: SessionSpec,
    { env = {}, conversationId, handover, setup }: Origin = {},
  ): SessionRow {
    const { mcpServers, secrets: ofServers } = splitSecrets(asked.mcpServers);
    const envNames = Object.keys(env).length > 0 ? Object.keys(env) : undefined;
    const secrets = envNames ? { mcpServers: [], ...ofServers, env } : ofServers;
    const state = {
      ...initialState(secrets !== null),
      conversationId: conversationId ?? null,
      handover,
      setup: setup && { ...setup, phase: "due" as const },
    };
    const record = { spec: { ...asked, mcpServers, envNames }, state };
    const row = { id: asked.id, spec: JSON.stringify(record.spec), state: JSON.stringify(record.state) };
    const key = db.transaction("unsynced", (tx) => {
      const key = insertSession(tx, row, columnsOf(record), 0);
      if (secrets) saveSecrets(db.home, asked.id, secrets);
      return key;
    });
    return { ...row, key };
  }

  get life(): Life {
    return this.state.life;
  }

  /** The settings that the agent last offered. */
  get offers(): Offers {
    return loadOffers(this.db, this.key);
  }

  /** Makes a change atomically, or not at all. Commits do not nest: code inside one is passed its `Change`. */
  commit<T>(durability: Durability, make: (change: Change) => T): T {
    let touched = false;
    const restore = () => touched && (this.state = JSON.parse(this.#storedState));
    let done: { change: Change; result: T; state: string };
    try {
      done = this.db.transaction(durability, (tx) => {
        restore(); // On a full disk, this is the second attempt.
        touched = true;
        const change = new Change(tx, this.key, this.spec, this.state);
        const result = make(change);
        return { change, result, state: this.#write(tx, change) };
      });
    } catch (error) {
      restore();
      throw error;
    }
    const before = this.summary;
    [this.spec, this.#storedState] = [done.change.spec, done.state];
    this.summary = summarize(this, nextRevision());
    for (const batch of done.change.batches) this.recent.add(batch);
    this.listener.changed(before);
    for (const outgoing of done.change.outgoing) this.listener.send(outgoing);
    for (const effect of done.change.effects) effect();
    this.changed.notify();
    return done.result;
  }

  /** Adds events that belong to no turn, a page at a time, so that a long history holds nobody up. */
  async appendAll(events: Unstamped<SessionEvent>[]): Promise<void> {
    for (let at = 0; at < events.length; at += EVENTS_PER_COMMIT) {
      this.commit("unsynced", (change) => {
        for (const event of events.slice(at, at + EVENTS_PER_COMMIT)) change.append(event, null);
      });
      await delay(0);
    }
  }

  #write(tx: Transaction, change: Change): string {
    const { key, spec, state } = change;
    const json = JSON.stringify(state);
    for (const batch of change.batches) writeBatch(tx, key, batch);
    updateState(tx, key, json, state.lastSeq);
    if (spec !== this.spec) updateSpec(tx, key, JSON.stringify(spec));
    const wasClosed = this.summary.status === "closed";
    if (
      spec.name !== this.spec.name || spec.shared !== this.spec.shared ||
      wasClosed !== (closedAt(state.life) !== null)
    ) {
      updateColumns(tx, key, columnsOf(change));
    }
    return json;
  }
}
