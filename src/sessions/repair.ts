/** `acpmux doctor --repair`. No daemon may run meanwhile. */
import { storeError } from "../store/errors.ts";
import { Salvage } from "../store/salvage.ts";
import { removeIfPresent } from "../system/files.ts";
import type { Home } from "../system/home.ts";
import { statIfPresent } from "../system/strict_paths.ts";
import { interrupted } from "./agent_ending.ts";
import type { SessionRecord } from "./record.ts";
import { readRecordCopy } from "./record_copy.ts";
import { failed } from "./turns.ts";

/** What a repair did. */
export interface RepairReport {
  /** Where the damaged file is now. */
  setAside: string;
  /** `rebuilt`: its own row was lost, so its settings are those of its agent's last start, and that agent is ended. */
  sessions: { name: string; lostEvents: number; rebuilt: boolean }[];
}

interface Found {
  key: number;
  record: SessionRecord;
  rebuilt: boolean;
}

/** Sets the database aside, and puts a new one with every readable session in its place. */
export function repairDatabase(home: Home): RepairReport {
  const { database } = home;
  const fresh = `${database}.new`;
  let sessions: RepairReport["sessions"];
  try {
    for (const file of [fresh, `${fresh}-journal`]) removeIfPresent(file);
    sessions = copySessions(home, fresh);
  } catch (error) {
    removeIfPresent(fresh);
    throw storeError(fresh, error);
  }
  // Linked and then replaced, so that at no moment is there no database, which a daemon would take for a new home.
  const setAside = `${database}.damaged-${new Date().toISOString().replace(/[-:.]/g, "")}`;
  Deno.linkSync(database, setAside);
  if (statIfPresent(`${database}-wal`)) Deno.renameSync(`${database}-wal`, `${setAside}-wal`);
  removeIfPresent(`${database}-shm`);
  Deno.renameSync(fresh, database);
  return { setAside, sessions };
}

function copySessions(home: Home, fresh: string): RepairReport["sessions"] {
  using salvage = new Salvage(home.database, fresh);
  const found: Found[] = salvage.sessions().map(({ key, record }) => ({
    key,
    record: JSON.parse(record),
    rebuilt: false,
  }));
  for (const { name: id } of statIfPresent(home.agents) ? [...Deno.readDirSync(home.agents)] : []) {
    const copy = readRecordCopy(`${home.agents}/${id}`);
    if (!copy || found.some(({ key, record }) => record.id === id || key === copy.key)) continue;
    const taken = found.some(({ record }) => record.name === copy.record.name);
    found.push({ key: copy.key, record: rebuild(copy.record, taken), rebuilt: true });
  }
  salvage.copyOtherRows(new Set(found.map(({ key }) => key)));
  const report = found.map((session) => copySession(salvage, session));
  salvage.commit();
  return report;
}

/** The session may have been narrowed since its agent started, so it comes back asking and unshared. */
function rebuild(record: SessionRecord, nameTaken: boolean): SessionRecord {
  return {
    ...record,
    name: nameTaken ? `${record.name.slice(0, 70)}-${record.id.slice(0, 8)}` : record.name,
    policy: record.policy === "deny-all" ? "deny-all" : "ask",
    mode: record.askingModes?.[0] ?? record.mode,
    shared: false,
    conversation: record.conversation && { ...record.conversation, prompted: true },
    run: null,
    turn: null,
    lastTurn: null,
    pending: [],
  };
}

function copySession(salvage: Salvage, { key, record, rebuilt }: Found): RepairReport["sessions"][number] {
  const { lastSeq, lost, ended } = salvage.copyEvents(key, rebuilt ? null : record.lastSeq);
  if (rebuilt) salvage.forgetRun(key);
  const prompts = salvage.prompts(key);
  record.lastSeq = lastSeq;
  record.queued = prompts.filter(({ state }) => state === "queued").length;
  if (record.run) {
    const steers = Object.entries(record.run.steers);
    record.run.steers = Object.fromEntries(
      steers.filter(([, id]) => prompts.some((prompt) => prompt.id === id)),
    );
  }
  // Whoever repeats a prompt's id waits for the end of its turn.
  for (const { id: promptId, state, turnId } of prompts) {
    if (
      state !== "taken" || turnId !== promptId || ended.has(promptId) || promptId === record.turn?.promptId
    ) continue;
    const stamp = { seq: ++record.lastSeq, at: new Date().toISOString(), promptId };
    const end = {
      ...stamp,
      type: "turn_end",
      ...failed(interrupted("its end was lost to damage in the database")),
    };
    salvage.addEvents(key, stamp.seq, promptId, [JSON.stringify(end)]);
  }
  salvage.addSession(key, record);
  return { name: record.name, lostEvents: lost, rebuilt };
}
