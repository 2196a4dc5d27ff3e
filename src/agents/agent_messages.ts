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
  | { kind: "update"; update: Record<string, unknown>; meta: unknown }
  | { kind: "response"; id: number; result: unknown; error: unknown }
  | { kind: "request"; id: CallId; method: string; params: unknown }
  | { kind: "notification"; method: string; params: unknown };

export const permissionRequest = z.object({
  toolCall: z.record(z.string(), z.unknown()).default({}),
  options: z.array(permissionOption).max(100),
});
export type PermissionRequest = z.infer<typeof permissionRequest>;

const AUTH_REQUIRED = -32000;

/** Sorts a line of an agent's output; null when it is not JSON-RPC. Written out because every chunk passes here. */
export function parseAgentLine(line: string): AgentMessage | null {
  if (nestsDeeperThan(line, MAX_AGENT_DEPTH)) return null;
  let message: unknown;
  try {
    message = JSON.parse(line);
  } catch {
    return null;
  }
  if (!isObject(message)) return null;
  const { id, method, params, result, error } = message;
  if (typeof method !== "string") {
    const answers = typeof id === "number" && ("result" in message || "error" in message);
    return answers ? { kind: "response", id, result, error } : null;
  }
  if (typeof id === "string" || typeof id === "number") return { kind: "request", id, method, params };
  if (method !== "session/update") return { kind: "notification", method, params };
  return isObject(params) && isObject(params.update)
    ? { kind: "update", update: params.update, meta: params._meta }
    : null;
}

/** The failure that an agent's JSON-RPC error means. */
export function agentFailure(error: unknown, harness: string): Failure {
  const { code, message, data } = isObject(error) ? error : { code: 0, message: error, data: undefined };
  const said = inertQuote(
    clip(typeof message === "string" ? message : JSON.stringify(message ?? error), 1000),
  );
  if (code === AUTH_REQUIRED && /auth|log.?in|api.?key|credential/i.test(said)) {
    return new Failure("agent.auth_required", `${harness} is not logged in: ${said}`, { harness });
  }
  const detail = data === undefined ? "" : ` (${clip(JSON.stringify(data), 1000)})`;
  return new Failure("agent.error", `${harness} answered: ${said}${detail}`, { harness });
}
