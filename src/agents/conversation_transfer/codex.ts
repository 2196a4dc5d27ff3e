/**
 * Codex's conversations: `sessions/YEAR/MONTH/DAY/rollout-TIME-ID.jsonl`, a header and then numbered records. From
 * that file it also restores the approval policy, the sandbox, writable folders, instructions and tools.
 */
import { isObject } from "../../protocol/vocabulary.ts";
import { entriesIn } from "../../system/strict_paths.ts";
import { objectsIn } from "../../transcript/content.ts";
import type { Launch } from "../environment.ts";
import {
  invalid,
  isOneOf,
  type JsonObject,
  pick,
  type Records,
  storedRecords,
  writeRecords,
} from "./records.ts";
import { agentFolder, type ConversationStorage, install, notStored } from "./storage.ts";

/** A rollback starts another file, whose name has an id of its own after the conversation's. */
const FILE_NAME = /^rollout-[\dT-]{19}-([\da-f-]{36})(?:_([\da-f-]{36}))?\.jsonl(?:\.zst)?$/;

/** What the model is sent again, besides the user's and its own messages. */
const MODEL_ITEMS = [
  ...["reasoning", "agent_message", "compaction", "compaction_summary", "context_compaction"],
  ...["function_call", "function_call_output", "custom_tool_call", "custom_tool_call_output"],
  ...[
    "local_shell_call",
    "web_search_call",
    "image_generation_call",
    "tool_search_call",
    "tool_search_output",
  ],
];
/** The events that mark the turns, and those that a replay shows. */
const EVENTS = [
  ...["task_started", "task_complete", "turn_aborted", "thread_rolled_back", "context_compacted"],
  ...["item_completed", "user_message", "agent_message", "agent_reasoning", "token_count"],
];

interface StoredFile {
  path: string;
  conversation: string;
  /** The id by which a file that continues this one names it. */
  id: string;
}

export const codexStorage: ConversationStorage = {
  async export(launch, id, file) {
    const home = codexHome(launch);
    const files = [...filesIn(`${home}/archived_sessions`), ...filesIn(`${home}/sessions`)];
    const find = (matches: (stored: StoredFile) => boolean) => {
      const found = files.findLast(matches);
      if (!found) throw notStored(launch, id);
      return found.path;
    };
    const newest = find(({ conversation }) => conversation === id);
    const history = () => wholeHistory(newest, (base) => find(({ id }) => id === base));
    await writeRecords(file, withSubagentVersion(history(), await subagentVersion(history())));
  },
  import(launch, records) {
    const [id, now] = [crypto.randomUUID(), new Date().toISOString()];
    const [day, time] = [now.slice(0, 10).replaceAll("-", "/"), now.slice(0, 19).replaceAll(":", "-")];
    const path = `${codexHome(launch)}/sessions/${day}/rollout-${time}-${id}.jsonl`;
    return install(id, path, imported(records, id, launch.cwd, now));
  },
};

function codexHome(launch: Launch): string {
  return agentFolder(launch, "CODEX_HOME", ".codex");
}

/** The conversations' files at any depth in a folder, oldest first. */
function filesIn(folder: string): StoredFile[] {
  return entriesIn(folder).sort((a, b) => a.name < b.name ? -1 : 1).flatMap(({ name, isDirectory }) => {
    const path = `${folder}/${name}`;
    if (isDirectory) return filesIn(path);
    const [, conversation, id] = FILE_NAME.exec(name) ?? [];
    return conversation ? [{ path, conversation, id: id ?? conversation }] : [];
  });
}

/**
 * A file's header, and its records before the ordinal `end`. The file of a fork or a rollback only points to the
 * earlier records, so those are read from the file that `locate` finds.
 */
async function* wholeHistory(path: string, locate: (id: unknown) => string, end = Infinity): Records {
  for await (const record of storedRecords(path)) {
    const isHeader = record.type === "session_meta";
    if (!isHeader && Number(record.ordinal) >= end) return;
    if (!isHeader || end === Infinity) yield record;
    const base = isHeader && isObject(record.payload) && record.payload.history_base;
    if (isObject(base)) {
      yield* wholeHistory(locate(base.thread_id), locate, Math.min(end, Number(base.end_ordinal_exclusive)));
    }
  }
}

/** Which generation of subagent tools a conversation uses. Only a fork's header says; otherwise its turns do. */
async function subagentVersion(records: Records): Promise<unknown> {
  for await (const { payload } of records) {
    if (isObject(payload) && payload.multi_agent_version) return payload.multi_agent_version;
  }
}

/** Puts that generation in the header, since an import drops the turns' settings and Codex would take the oldest. */
async function* withSubagentVersion(records: Records, version: unknown): Records {
  for await (const record of records) {
    const { type, payload } = record;
    const isHeader = type === "session_meta" && isObject(payload);
    yield isHeader ? { ...record, payload: { ...payload, multi_agent_version: version } } : record;
  }
}

async function* imported(records: Records, id: string, cwd: string, now: string): Records {
  let [count, numbered] = [0, false];
  for await (const { type, payload, timestamp } of records) {
    if (!isObject(payload)) throw invalid("a record has no payload");
    if (count === 0) {
      if (type !== "session_meta") break;
      numbered = payload.history_mode === "paginated";
    }
    const kept = count === 0 ? header(payload, id, cwd, now) : keptPayload(type, payload, id);
    if (!kept) continue;
    const time = typeof timestamp === "string" ? timestamp : now;
    yield { timestamp: time, ...numbered && { ordinal: count }, type, payload: kept };
    count++;
  }
  if (count === 0) throw invalid("it does not begin with its header");
}

function header(old: JsonObject, id: string, cwd: string, timestamp: string): JsonObject {
  return {
    session_id: id,
    id,
    timestamp,
    cwd,
    originator: "acpmux",
    cli_version: typeof old.cli_version === "string" ? old.cli_version : "",
    // What Codex calls every conversation that came through its app server. It lists only some sources.
    source: "vscode",
    ...old.history_mode === "paginated" && { history_mode: "paginated" },
    ...isOneOf(old.multi_agent_version, ["disabled", "v1", "v2"]) && pick(old, ["multi_agent_version"]),
  };
}

/** Without the records of its settings, Codex tells the model its instructions and surroundings anew. */
function keptPayload(type: unknown, payload: JsonObject, id: string): JsonObject | undefined {
  if (type === "response_item" && isModelItem(payload)) return payload;
  if (type === "event_msg" && isOneOf(payload.type, EVENTS)) {
    return { ...payload, ..."thread_id" in payload && { thread_id: id } };
  }
  if (type !== "compacted") return undefined;
  const history = payload.replacement_history;
  return {
    ...pick(payload, ["message"]),
    ...Array.isArray(history) && { replacement_history: objectsIn(history).filter(isModelItem) },
  };
}

function isModelItem({ type, role }: JsonObject): boolean {
  return type === "message" ? isOneOf(role, ["user", "assistant"]) : isOneOf(type, MODEL_ITEMS);
}
