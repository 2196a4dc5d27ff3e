/**
 * Gemini CLI's conversations: `tmp/PROJECT/chats/session-TIME-SHORT_ID.jsonl`, a header and then messages and changes
 * to them. From that file it also restores further folders, and the files that a rewind would write.
 */
import { isObject } from "../../protocol/vocabulary.ts";
import { removeIfPresent } from "../../system/files.ts";
import { entriesIn, smallFileText } from "../../system/strict_paths.ts";
import { objectsIn } from "../../transcript/content.ts";
import type { Launch } from "../environment.ts";
import { invalid, type JsonObject, parseRecord, pick, type Records, storedRecords } from "./records.ts";
import { agentFolder, type ConversationStorage, exportStored, install } from "./storage.ts";

/** The file in a project's folder that has the path of the project. */
const MARKER = ".project_root";
const MESSAGE = ["id", "timestamp", "type", "content", "displayContent", "thoughts", "tokens", "model"];
const TOOL_CALL = ["id", "name", "args", "result", "status", "timestamp", "displayName", "description"];
const PATCH = ["id", "content", "toolCalls", "updates", "removeIds", "orderIds"];

export const geminiStorage: ConversationStorage = {
  async export(launch, id, file) {
    const project = projectFolder(launch);
    const names = project ? entriesIn(`${project}/chats`).map(({ name }) => name) : [];
    for (const name of names.filter((name) => name.endsWith(`-${id.slice(0, 8)}.jsonl`)).sort()) {
      const path = `${project}/chats/${name}`;
      if (await holdsConversation(path, id)) return await exportStored(launch, id, path, file);
    }
    await exportStored(launch, id, undefined, file);
  },
  async import(launch, records) {
    const [id, now] = [crypto.randomUUID(), new Date().toISOString()];
    const known = projectFolder(launch);
    const project = known ?? `${geminiFolder(launch)}/tmp/acpmux-${id}`;
    const name = `session-${now.slice(0, 16).replace(":", "-")}-${id.slice(0, 8)}.jsonl`;
    const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(launch.cwd));
    // The present time, since Gemini CLI deletes conversations by their age.
    const header = {
      sessionId: id,
      projectHash: new Uint8Array(digest).toHex(),
      startTime: now,
      lastUpdated: now,
    };
    const installed = await install(id, `${project}/chats/${name}`, imported(records, header));
    if (known) return installed;
    // Gemini CLI adopts a folder with this marker, so its list of projects and the lock on that are left alone.
    Deno.writeTextFileSync(`${project}/${MARKER}`, launch.cwd, { mode: 0o600 });
    return {
      id,
      async undo() {
        await installed.undo();
        if (entriesIn(project).length > 1) return;
        removeIfPresent(`${project}/${MARKER}`);
        await installed.undo(); // The marker kept the folders that were made from being removed.
      },
    };
  },
};

function geminiFolder(launch: Launch): string {
  return `${agentFolder(launch, "GEMINI_CLI_HOME", "")}/.gemini`;
}

/** Where Gemini CLI keeps what belongs to `launch.cwd`, if it has such a place yet. */
function projectFolder(launch: Launch): string | undefined {
  const base = geminiFolder(launch);
  const ownerOf = (name: string) => smallFileText(`${base}/tmp/${name}/${MARKER}`)?.trim();
  const { projects } = parseRecord(smallFileText(`${base}/projects.json`) ?? "") ?? {};
  const listed = isObject(projects) ? projects[launch.cwd] : undefined;
  const name = typeof listed === "string" && (ownerOf(listed) ?? launch.cwd) === launch.cwd
    ? listed
    : entriesIn(`${base}/tmp`).find(({ name }) => ownerOf(name) === launch.cwd)?.name;
  return name && `${base}/tmp/${name}`;
}

/** A load can leave another file with the same id, in which there is only the message about the folder. */
async function holdsConversation(path: string, id: string): Promise<boolean> {
  for await (const record of storedRecords(path)) {
    if ("sessionId" in record && record.sessionId !== id) return false;
    const messages = "id" in record ? [record] : objectsIn(pick(record.$set, ["messages"]).messages);
    const texts = messages.map(({ content }) => String(objectsIn(content)[0]?.text));
    if (texts.some((text) => !text.startsWith("<session_context>"))) return true;
  }
  return false;
}

async function* imported(records: Records, header: JsonObject): Records {
  let begun = false;
  for await (const record of records) {
    if (!begun) {
      if (typeof record.sessionId !== "string") break;
      yield { ...header, kind: "main" };
      begun = true;
    }
    const kept = keptRecord(record);
    if (kept) yield kept;
  }
  if (!begun) throw invalid("it does not begin with its header");
}

function keptRecord(record: JsonObject): JsonObject | undefined {
  const { $rewindTo, $patch, $set, id } = record;
  if (typeof $rewindTo === "string") return { $rewindTo };
  if (isObject($patch)) return { $patch: pick($patch, PATCH) };
  if (typeof id === "string") return keptMessage(record);
  const { messages, summary } = isObject($set) ? $set : record;
  const changes = {
    ...Array.isArray(messages) && { messages: objectsIn(messages).map(keptMessage) },
    ...typeof summary === "string" && { summary },
  };
  return Object.keys(changes).length > 0 ? { $set: changes } : undefined;
}

function keptMessage(message: JsonObject): JsonObject {
  const toolCalls = objectsIn(message.toolCalls).map((call) => pick(call, TOOL_CALL));
  return { ...pick(message, MESSAGE), ...toolCalls.length > 0 && { toolCalls } };
}
