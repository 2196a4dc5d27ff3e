/**
 * The document that `opencode import` is given. As it stands, an exported one would also restore allow rules, a
 * system prompt, sharing and a subagent's task, and its ids would take over the rows of an earlier copy.
 */
import { isObject } from "../../protocol/vocabulary.ts";
import { objectsIn } from "../../transcript/content.ts";
import { invalid, type JsonObject, pick, type Records } from "./records.ts";

/** opencode's ids begin with the low 48 bits of the time in ms, times this, plus a counter. */
const IDS_PER_MS = 4096n;
/** How far in the past our ids begin, so that all of them sort before the next one that opencode makes. */
const ID_HEAD_START_MS = 60_000;
const AGENT = "build";

const ASSISTANT = ["modelID", "providerID", "variant", "cost", "tokens", "finish", "error", "summary"];
/** The fields of the parts that are kept, by type. */
const PARTS = new Map<unknown, string[]>([
  ["text", ["text", "synthetic", "ignored", "time", "metadata"]],
  ["reasoning", ["text", "time", "metadata"]],
  ["file", ["mime", "filename", "url"]],
  ["tool", ["callID", "tool", "metadata"]],
  ["step-start", []],
  ["step-finish", ["reason", "cost", "tokens"]],
  ["compaction", ["auto", "overflow"]],
]);
const TOOL_STATE = ["status", "input", "raw", "output", "error", "title", "time"];

function makeId(prefix: string, order: bigint): string {
  const random = crypto.getRandomValues(new Uint8Array(7)).toHex();
  return `${prefix}_${BigInt.asUintN(48, order).toString(16).padStart(12, "0")}${random}`;
}

/** An id for a conversation. The newest sorts first. */
export function newConversationId(): string {
  return makeId("ses", ~(BigInt(Date.now()) * IDS_PER_MS));
}

/** The text of the document, in pieces, for the conversation `id` in `cwd`. */
export async function* importDocument(records: Records, id: string, cwd: string): AsyncGenerator<string> {
  const copier = new MessageCopier(id, cwd);
  let count = 0;
  for await (const record of records) {
    if (count === 0) yield `{"info":${JSON.stringify(conversationInfo(record, id, cwd))},"messages":[`;
    else yield `${count > 1 ? "," : ""}${JSON.stringify(copier.copy(record))}`;
    count++;
  }
  if (count === 0) throw invalid("it is empty");
  yield "]}";
}

function conversationInfo(old: JsonObject, id: string, directory: string): JsonObject {
  const { title, version } = old;
  if (typeof title !== "string" || typeof version !== "string") {
    throw invalid("it does not begin with its header");
  }
  const time = { created: Date.now(), updated: Date.now() };
  // The slug names the file of a plan.
  return { ...pick(old, ["model", "cost", "tokens"]), id, slug: id, directory, title, version, time };
}

/** Copies the messages of one conversation, in their order. */
class MessageCopier {
  readonly #now = Date.now();
  readonly #newIds = new Map<unknown, string>();
  #order = BigInt(this.#now - ID_HEAD_START_MS) * IDS_PER_MS;
  #created = 0;

  constructor(private readonly sessionID: string, private readonly cwd: string) {}

  copy({ info, parts }: JsonObject): JsonObject {
    if (!isObject(info) || !isObject(info.time) || !Array.isArray(parts)) {
      throw invalid("a message is malformed");
    }
    const id = this.#nextId("msg");
    this.#newIds.set(info.id, id);
    // opencode answers the message with the latest time, so none may lie in the future.
    const created = Math.max(this.#created, Math.min(Math.trunc(Number(info.time.created)) || 0, this.#now));
    this.#created = created;
    const common = { id, sessionID: this.sessionID, role: info.role, agent: AGENT };
    return {
      info: { ...this.#fieldsByRole(info, created), ...common },
      parts: objectsIn(parts).flatMap((part) => this.#part(part, id) ?? []),
    };
  }

  #nextId(prefix: string): string {
    return makeId(prefix, this.#order++);
  }

  #fieldsByRole(info: JsonObject, created: number): JsonObject {
    if (info.role === "user") return { model: info.model, time: { created } };
    if (info.role !== "assistant") throw invalid("a message is malformed");
    return {
      ...pick(info, ASSISTANT),
      parentID: this.#newIds.get(info.parentID) ?? this.#nextId("msg"),
      mode: AGENT,
      path: { cwd: this.cwd, root: this.cwd },
      time: { completed: created, ...pick(info.time, ["completed"]), created },
    };
  }

  #part(part: JsonObject, messageID: string): JsonObject | undefined {
    const { type } = part;
    const fields = PARTS.get(type);
    // Any other file would be fetched or read when it is sent to the model.
    if (!fields || type === "file" && !String(part.url).startsWith("data:")) return undefined;
    return {
      ...pick(part, fields),
      ...type === "tool" && { state: this.#toolState(part.state, messageID) },
      ...type === "compaction" && { tail_start_id: this.#newIds.get(part.tail_start_id) },
      type,
      id: this.#nextId("prt"),
      sessionID: this.sessionID,
      messageID,
    };
  }

  #toolState(state: unknown, messageID: string): JsonObject {
    if (!isObject(state)) throw invalid("a tool call is malformed");
    const files = objectsIn(state.attachments).filter(({ type }) => type === "file");
    const attachments = files.flatMap((file) => this.#part(file, messageID) ?? []);
    return {
      ...pick(state, TOOL_STATE),
      metadata: pick(state.metadata, ["output", "exit", "diff", "truncated", "interrupted"]),
      ...attachments.length > 0 && { attachments },
    };
  }
}
