/** Tells ACP's session updates apart, so that other layers need not know how ACP spells them. */

/** One `session/update` as an agent sent it. Any field may be missing, or have any type. */
export type Update = Record<string, unknown>;

/** The kinds of update that acpmux acts on. Every other kind is `unknown`, and is only stored and relayed. */
export type UpdateKind =
  | "message"
  | "thought"
  | "tool_start"
  | "tool_update"
  | "plan"
  | "mode"
  | "config"
  | "commands"
  | "prompt"
  | "info"
  | "usage"
  | "unknown";

const KINDS = new Map<unknown, UpdateKind>([
  ["agent_message_chunk", "message"],
  ["agent_thought_chunk", "thought"],
  ["tool_call", "tool_start"],
  ["tool_call_update", "tool_update"],
  ["plan", "plan"],
  ["current_mode_update", "mode"],
  ["config_option_update", "config"],
  ["available_commands_update", "commands"],
  ["user_message_chunk", "prompt"],
  ["session_info_update", "info"],
  ["usage_update", "usage"],
]);

/** What an update is about. */
export function updateKind({ sessionUpdate }: Update): UpdateKind {
  return KINDS.get(sessionUpdate) ?? "unknown";
}

/** The mode that an update says the agent is in, if it names one. */
export function modeIn({ currentModeId }: Update): string | undefined {
  return typeof currentModeId === "string" ? currentModeId : undefined;
}
