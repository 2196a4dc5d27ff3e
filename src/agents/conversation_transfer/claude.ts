/**
 * Claude Code's conversations: `projects/FOLDER/ID.jsonl`, whose entries each name the one before them. From that
 * file it also restores the mode, the system prompt, a worktree, a goal, scheduled prompts and a deferred tool call.
 */
import { isObject } from "../../protocol/vocabulary.ts";
import { entryAt, realPath } from "../../system/paths.ts";
import { entriesIn } from "../../system/strict_paths.ts";
import type { Launch } from "../environment.ts";
import { invalid, isOneOf, type JsonObject, pick, type Records } from "./records.ts";
import { agentFolder, type ConversationStorage, exportStored, install } from "./storage.ts";

/** Claude Code cuts a longer name of a project's folder, and adds a hash. */
const MAX_FOLDER_NAME = 200;

/** What places an entry in the conversation. */
const PLACE = ["uuid", "parentUuid", "logicalParentUuid", "isSidechain", "timestamp", "version", "userType"];
/** `toolUseResult` is not among them: the model never sees it, and scheduled prompts are restored from it. */
const MESSAGE = [
  ...["type", "message", "promptId", "requestId", "sourceToolAssistantUUID"],
  ...["isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "isApiErrorMessage"],
];
const COMPACTION = ["trigger", "preTokens", "postTokens", "preservedSegment", "preservedMessages"];
/** The attachments that hold a steer or a file's text. The agent makes those about its surroundings anew. */
const ATTACHMENTS = ["queued_command", "file", "directory", "edited_text_file", "compact_file_reference"];
/** The fields of the records that are no entries, by type. */
const NOTES = new Map<unknown, string[]>([
  ["summary", ["summary", "leafUuid"]],
  ["custom-title", ["customTitle"]],
  ["ai-title", ["aiTitle"]],
  ["last-prompt", ["lastPrompt", "leafUuid", "explicit", "rewound"]],
]);

export const claudeStorage: ConversationStorage = {
  export(launch, id, file) {
    const projects = projectsFolder(launch);
    // One that was begun in another folder stays there.
    const folders = [folderName(launch.cwd), ...entriesIn(projects).map(({ name }) => name)];
    const stored = folders.map((folder) => `${projects}/${folder}/${encodeURIComponent(id)}.jsonl`);
    return exportStored(launch, id, stored.find((path) => entryAt(path)), file);
  },
  import(launch, records) {
    const id = crypto.randomUUID();
    const path = `${projectsFolder(launch)}/${folderName(launch.cwd)}/${id}.jsonl`;
    return install(id, path, imported(records, id, launch.cwd));
  },
};

function projectsFolder(launch: Launch): string {
  return `${agentFolder(launch, "CLAUDE_CONFIG_DIR", ".claude")}/projects`;
}

/** The name under which Claude Code keeps a folder's conversations. */
function folderName(cwd: string): string {
  const path = (realPath(cwd) ?? cwd).normalize("NFC");
  const name = path.replace(/[^a-z\d]/gi, "-");
  if (name.length <= MAX_FOLDER_NAME) return name;
  const hash = path.split("").reduce((sum, unit) => Math.imul(sum, 31) + unit.charCodeAt(0) | 0, 0);
  return `${name.slice(0, MAX_FOLDER_NAME)}-${Math.abs(hash).toString(36)}`;
}

async function* imported(records: Records, sessionId: string, cwd: string): Records {
  let hasMessage = false;
  for await (const record of records) {
    const note = NOTES.get(record.type);
    if (note) yield { ...pick(record, ["type", ...note]), sessionId };
    else if (typeof record.uuid === "string" && "parentUuid" in record) {
      const content = contentOf(record);
      hasMessage ||= "message" in content;
      // Claude Code skims a long file, and expects `parentUuid` to begin the line.
      yield { parentUuid: record.parentUuid, ...content, ...pick(record, PLACE), cwd, sessionId };
    }
  }
  if (!hasMessage) throw invalid("it has no message");
}

/** What an entry keeps. One that keeps nothing becomes a note with no effect, since later entries name it. */
function contentOf(entry: JsonObject): JsonObject {
  const { type, subtype, message, attachment } = entry;
  if (type === "user" || type === "assistant") {
    if (!isObject(message) || message.role !== type) throw invalid("a message is malformed");
    return pick(entry, MESSAGE);
  }
  if (type === "attachment" && isObject(attachment) && isOneOf(attachment.type, ATTACHMENTS)) {
    return { type, attachment };
  }
  if (type === "system" && subtype === "compact_boundary") {
    return { type, subtype, content: "", compactMetadata: pick(entry.compactMetadata, COMPACTION) };
  }
  return { type: "system", subtype: "turn_duration", durationMs: 0 };
}
