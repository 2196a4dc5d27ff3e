/** `acpmux doctor --repair`. No daemon may run meanwhile. */
import type { SessionEvent } from "../protocol/shapes.ts";
import { pack } from "../store/blobs.ts";
import { Database } from "../store/database.ts";
import { writeBatch } from "../store/event_log.ts";
import { addOutgoing } from "../store/outbox.ts";
import { insertPrompt } from "../store/prompts.ts";
import { ROLLBACK_SUFFIX } from "../store/rollback.ts";
import { DamagedDatabase, type SalvagedPrompt } from "../store/salvage.ts";
import { insertSession } from "../store/session_rows.ts";
import type { Transaction } from "../store/sql.ts";
import { removeIfPresent } from "../system/files.ts";
import type { Home } from "../system/home.ts";
import { entriesIn, statIfPresent } from "../system/strict_paths.ts";
import { interrupted } from "./agent_ending.ts";
import { readyAgent, runOf, turnOf } from "./life.ts";
import {
  columnsOf,
  initialState,
  type SessionRecord,
  type SessionSpec,
  type SessionState,
} from "./record.ts";
import { thoughtUpdate } from "../transcript/make_update.ts";
import { readRecordCopy } from "./record_copy.ts";
import { outcomeOf } from "./turns.ts";

/** Lost events are stood in for by rows of this many. */
const FILLER_ROW = 1000;
const BLANK_UPDATE = thoughtUpdate("");

/** What a repair did. */
export interface RepairReport {
  /** Where the damaged file is now; null when there was none. */
  setAside: string | null;
  /** The list of sessions could not be read whole, so some that have no running agent may be missing. */
  sessionsMayBeLost: boolean;
  /** `rebuilt`: a part of its own record was lost, so it asks, is not shared, and its agent is ended. */
  sessions: { name: string; lostEvents: number; lostPrompts: number; rebuilt: boolean }[];
}

type Found = SessionRecord & { key: number; rebuilt: boolean };

/** Sets the database aside, and puts a new one with every readable session in its place. */
export function repairDatabase(home: Home): RepairReport {
  const { database } = home;
  const fresh = `${database}.new`;
  const removeFresh = () => ["", "-wal", "-shm"].forEach((suffix) => removeIfPresent(fresh + suffix));
  let copied: Omit<RepairReport, "setAside">;
  try {
    removeFresh();
    copied = copySessions(home, fresh);
  } catch (error) {
    removeFresh();
    throw error;
  }
  // Linked and then replaced, so that at no moment is there no database, which a daemon could take for a new home.
  const setAside = `${database}.damaged-${new Date().toISOString().replace(/[-:.]/g, "")}`;
  const present = statIfPresent(database) !== null;
  if (present) Deno.linkSync(database, setAside);
  if (statIfPresent(`${database}-wal`)) Deno.renameSync(`${database}-wal`, `${setAside}-wal`);
  for (const suffix of ["-shm", ROLLBACK_SUFFIX]) removeIfPresent(database + suffix);
  Deno.renameSync(fresh, database);
  return { setAside: present ? setAside : null, ...copied };
}

function copySessions(home: Home, fresh: string): Omit<RepairReport, "setAside"> {
  using damaged = new DamagedDatabase(home.database);
  const found = findSessions(damaged, home);
  const prompts = Map.groupBy(damaged.prompts(), ({ session }) => session);
  const db = new Database(fresh, { log() {}, damaged() {}, lost() {}, ownsHome: () => false });
  try {
    const report = found.map((session) =>
      db.transaction("unsynced", (tx) => copySession(tx, damaged, session, prompts.get(session.key) ?? []))
    );
    db.transaction("synced", (tx) => damaged.copyOtherTables(tx, new Set(found.map(({ key }) => key))));
    // The file is about to be renamed without its log.
    if (!db.wipe()) throw new Error(`another program has ${fresh} open`);
    return { sessions: report, sessionsMayBeLost: !damaged.hasWholeSessionList() };
  } finally {
    db.close();
  }
}

/** The sessions in the database, and those that only their running agents' folders still know. */
function findSessions(damaged: DamagedDatabase, { agents }: Home): Found[] {
  const parts = new Map(
    damaged.sessions().map((row) => [row.key, row as { spec?: SessionSpec; state?: SessionState }]),
  );
  const copies = new Map(
    entriesIn(agents).flatMap(({ name }) => readRecordCopy(`${agents}/${name}`) ?? []).map((
      copy,
    ) => [copy.key, copy]),
  );
  const found = [...new Set([...parts.keys(), ...copies.keys()])].flatMap((key): Found[] => {
    const [{ spec, state } = {}, copy] = [parts.get(key), copies.get(key)];
    if (spec && state) return [{ key, spec, state, rebuilt: false }];
    const known = spec ?? copy?.spec;
    const sameSession = copy?.spec.id === known?.id ? copy?.state : undefined;
    return known
      ? [{ key, ...rebuild(known, state ?? sameSession ?? initialState(false)), rebuilt: true }]
      : [];
  });
  // A name in a copy may have been given to another session since.
  const names = new Set(found.filter(({ rebuilt }) => !rebuilt).map(({ spec }) => spec.name));
  for (const { spec } of found.filter(({ rebuilt }) => rebuilt)) {
    if (names.has(spec.name)) spec.name = `${spec.name.slice(0, 70)}-${spec.id.slice(0, 8)}`;
    names.add(spec.name);
  }
  return found;
}

/** The session may have been narrowed since its agent started, so it comes back asking and unshared. */
function rebuild(spec: SessionSpec, state: SessionState): SessionRecord {
  const policy = spec.policy === "deny-all" ? "deny-all" : "ask";
  const conversationId = state.conversationId ?? readyAgent(state.life)?.conversationId ?? null;
  return {
    spec: { ...spec, policy, mode: state.askingModes?.[0] ?? null, shared: false },
    state: { ...state, life: { phase: "stopped" }, conversationId, lastTurn: null },
  };
}

function copySession(
  tx: Transaction,
  damaged: DamagedDatabase,
  session: Found,
  readable: SalvagedPrompt[],
): RepairReport["sessions"][number] {
  const { key, spec, state, rebuilt } = session;
  const run = runOf(state.life);
  const prompts = readable.filter((prompt) => prompt.state !== "steering" || run);
  for (const prompt of prompts) insertPrompt(tx, key, prompt, prompt, prompt.createdAt);
  const queued = prompts.filter((prompt) => prompt.state === "queued").length;
  const lostPrompts = Math.max(0, state.queued - queued);
  state.queued = queued;
  if (run) {
    for (const outgoing of damaged.outbox(key)) addOutgoing(tx, key, outgoing);
    const steers = Object.entries(run.steers).filter(([, id]) => prompts.some((prompt) => prompt.id === id));
    run.steers = Object.fromEntries(steers);
  }

  const log = new EventWriter(tx, key);
  for (const { firstSeq, promptId, events } of damaged.events(key, rebuilt ? null : state.lastSeq)) {
    log.fillUpTo(firstSeq - 1);
    log.add(promptId, events);
  }
  if (!rebuilt) log.fillUpTo(state.lastSeq);
  // Whoever repeats a prompt's id waits for the end of its turn.
  const end = { type: "turn_end", ...outcomeOf(interrupted("its end was lost to damage in the database")) };
  for (const { id, state: standing, turnId } of prompts) {
    const over = standing === "taken" && turnId === id && id !== turnOf(state.life)?.promptId;
    if (over && !log.ended.has(id)) log.add(id, [end]);
  }
  if (lostPrompts > 0) {
    const message =
      `${lostPrompts} of the waiting prompts were lost to damage in the database, and will not run`;
    log.add(null, [{ type: "notice", kind: "prompts_lost", message }]);
  }
  state.lastSeq = log.lastSeq;
  const row = { key, id: spec.id, spec: JSON.stringify(spec), state: JSON.stringify(state) };
  insertSession(tx, row, columnsOf(session), state.lastSeq);
  return { name: spec.name, lostEvents: log.lost, lostPrompts, rebuilt };
}

/** Writes one session's events in order. */
class EventWriter {
  lastSeq = 0;
  lost = 0;
  /** The prompts whose turns have an end. */
  readonly ended = new Set<string | null>();

  constructor(private readonly tx: Transaction, private readonly key: number) {}

  /** Adds events of one turn. Those that have no stamp get one. */
  add(promptId: string | null, events: object[]): void {
    const [firstSeq, at] = [this.lastSeq + 1, new Date().toISOString()];
    const lines = events.map((event) =>
      pack(this.tx, this.key, { seq: ++this.lastSeq, at, promptId, ...event })
    );
    writeBatch(this.tx, this.key, { firstSeq, promptId, lines });
    if ((events as SessionEvent[]).some(({ type }) => type === "turn_end")) this.ended.add(promptId);
  }

  /** Sequence numbers have no gaps, and clients hold cursors. The first stand-in says what is lost; the rest are blank. */
  fillUpTo(seq: number): void {
    if (seq <= this.lastSeq) return;
    this.lost += seq - this.lastSeq;
    const message = `events ${this.lastSeq + 1} to ${seq} were lost to damage in the database`;
    this.add(null, [{ type: "notice", kind: "events_lost", message }]);
    while (this.lastSeq < seq) {
      this.add(
        null,
        Array(Math.min(FILLER_ROW, seq - this.lastSeq)).fill({ type: "update", update: BLANK_UPDATE }),
      );
    }
  }
}
