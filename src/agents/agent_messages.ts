import * as z from "zod";
import { Failure } from "../protocol/failure.ts";
import { nestsDeeperThan } from "../protocol/json_depth.ts";
import { MAX_AGENT_DEPTH } from "../protocol/limits.ts";
import { permissionOption } from "../protocol/shapes.ts";
import { isObject } from "../protocol/vocabulary.ts";
import { clip, inertQuote } from "../system/inert_text.ts";

/** The id of an agent's request. */
export type CallId = string | number;

/** One line from an agent. Unknown fields inside it are kept. */
export type AgentMessage =
  | { kind: "update"; update: Record<string, unknown>; meta: unknown; chunkJson?: string }
  | { kind: "response"; id: number; result: unknown; error: unknown }
  | { kind: "request"; id: CallId; method: string; params: unknown }
  | { kind: "notification"; method: string; params: unknown };

export const permissionRequest = z.object({
  toolCall: z.record(z.string(), z.unknown()).default({}),
  options: z.array(permissionOption).max(100),
});
export type PermissionRequest = z.infer<typeof permissionRequest>;

const RESPONSE_FIELDS = ["jsonrpc", "id", "result", "error"];
/** How ACP's libraries begin a line that holds an update, up to the update itself. */
const USUAL_START =
  /\{"jsonrpc":"2\.0","method":"session\/update","params":\{"sessionId":"[\w.:-]*","update":/y;
const AUTH_REQUIRED = -32000;
const ASKS_FOR_LOGIN = /auth|log(ged)?.?in|sign(ed)?.?in|api.?key|credential/i;

/**
 * Sorts a line of an agent's output; null when it is not JSON-RPC. Written out because every chunk passes here.
 *
 * Agents also log JSON to stdout, which may look like a response. `dialect.strict` is set once the agent has put
 * `jsonrpc` in a message. From then on a response must have it, and until then it must have no other field.
 */
export function parseAgentLine(line: string, dialect: { strict?: boolean }): AgentMessage | null {
  if (nestsDeeperThan(line, MAX_AGENT_DEPTH)) return null;
  const usual = parseUsualUpdate(line);
  if (usual) return dialect.strict = true, usual;
  const message = parseOrNull(line);
  if (!isObject(message)) return null;
  const { id, method, params, result, error } = message;
  const marked = message.jsonrpc === "2.0";
  dialect.strict ||= marked;
  if (typeof method !== "string") {
    const answers = typeof id === "number" && ("result" in message || "error" in message) &&
      (marked || !dialect.strict && Object.keys(message).every((key) => RESPONSE_FIELDS.includes(key)));
    return answers ? { kind: "response", id, result, error } : null;
  }
  if (!marked && dialect.strict && !method.includes("/")) return null;
  if (typeof id === "string" || typeof id === "number") return { kind: "request", id, method, params };
  if (method !== "session/update") return { kind: "notification", method, params };
  return isObject(params) && isObject(params.update)
    ? { kind: "update", update: params.update, meta: params._meta }
    : null;
}

/** Reads an update in its usual envelope without parsing that. A piece of a reply or a thought keeps its JSON. */
function parseUsualUpdate(line: string): AgentMessage | null {
  USUAL_START.lastIndex = 0;
  if (!USUAL_START.test(line) || !line.endsWith("}}}") || line.includes('"_meta"')) return null;
  const json = line.slice(USUAL_START.lastIndex, -2);
  const update = parseOrNull(json);
  if (!isObject(update)) return null;
  const isChunk = update.sessionUpdate === "agent_message_chunk" ||
    update.sessionUpdate === "agent_thought_chunk";
  return { kind: "update", update, meta: undefined, chunkJson: isChunk ? json : undefined };
}

function parseOrNull(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return null;
  }
}

/** The failure that an agent's JSON-RPC error means. `loginHelp` is what it has said of how to log in. */
export function agentFailure(error: unknown, harness: string, loginHelp?: string): Failure {
  const { code, message, data } = isObject(error) ? error : { code: 0, message: error, data: undefined };
  const said = inertQuote(
    clip(typeof message === "string" ? message : JSON.stringify(message ?? error), 1000),
  );
  const detail = data === undefined ? "" : ` (${clip(JSON.stringify(data), 1000)})`;
  // ACP gives this code to "authentication required", but JSON-RPC lets a server use it for any error.
  if (code !== AUTH_REQUIRED || !ASKS_FOR_LOGIN.test(said + detail)) {
    return new Failure("agent.error", `${harness} answered: ${said}${detail}`, { harness });
  }
  const help = loginHelp ? inertQuote(`. To log in: ${loginHelp}`) : "";
  return new Failure("agent.auth_required", `${harness} is not logged in: ${said}${detail}${help}`, {
    harness,
  });
}

/** Whether an agent's words, under whatever error code, say that it wants a login. */
export function soundsLoggedOut(message: string): boolean {
  return /unauthori[sz]ed|unauthenticated|authenticat|\blog(ged)?.?in\b|\bsign(ed)?.?in\b|api.?key|credential/i
    .test(message);
}

/** Whether an update that comes while a conversation is being restored is a replay of it. */
export function isReplayed(update: Record<string, unknown>): boolean {
  return update.sessionUpdate !== "available_commands_update";
}

/** Whether a message is new work. A late word about an earlier tool call is not. */
export function beginsWork(message: AgentMessage): boolean {
  return message.kind === "update" && /^(agent_|tool_call$)/.test(String(message.update.sessionUpdate));
}

/** What a message shows the agent to be doing: replying, otherwise at work, or neither. */
export function activityOf(message: AgentMessage): "reply" | "work" | null {
  if (message.kind !== "update") return message.kind === "request" ? "work" : null;
  const kind = String(message.update.sessionUpdate);
  return kind === "agent_message_chunk" ? "reply" : /^(agent_|tool_)/.test(kind) ? "work" : null;
}
