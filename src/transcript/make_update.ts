/** Makes the ACP session updates that acpmux itself sends or stores. */
import type { Update } from "./updates.ts";

/** A chunk of the agent's reply. */
export function messageUpdate(text: string): Update {
  return { sessionUpdate: "agent_message_chunk", content: { type: "text", text } };
}

/** A chunk of the agent's reasoning. */
export function thoughtUpdate(text: string): Update {
  return { sessionUpdate: "agent_thought_chunk", content: { type: "text", text } };
}

/** One content block of a prompt, as it is replayed to a client. */
export function promptUpdate(content: unknown): Update {
  return { sessionUpdate: "user_message_chunk", content };
}

/** Announces the session's mode. */
export function modeUpdate(currentModeId: string): Update {
  return { sessionUpdate: "current_mode_update", currentModeId };
}

/** Announces all config options. The other fields of an agent's `original` update are kept. */
export function configUpdate(configOptions: unknown, original: Update = {}): Update {
  return { ...original, sessionUpdate: "config_option_update", configOptions };
}

/** A command that acpmux itself is about to run, as a tool call. */
export function commandCall(toolCallId: string, command: string): Update & { toolCallId: string } {
  return { toolCallId, title: command, kind: "execute", rawInput: { command } };
}

/** Announces a tool call that has yet to run. */
export function callUpdate(call: Update): Update {
  return { sessionUpdate: "tool_call", status: "pending", ...call };
}

/** More of a command's output. */
export function outputUpdate(toolCallId: string, data: string): Update {
  const _meta = { terminal_output_delta: { data } };
  return { sessionUpdate: "tool_call_update", toolCallId, status: "in_progress", _meta };
}

/** The end of a command. It has no exit status if it did not run to its end. */
export function exitUpdate(toolCallId: string, exitStatus?: number): Update {
  const status = exitStatus === 0 ? "completed" : "failed";
  return { sessionUpdate: "tool_call_update", toolCallId, status, rawOutput: { exit_code: exitStatus } };
}
