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
