/** Reads text out of ACP's content, updates and tool calls, whose shape is the agent's to choose. */
import type { SessionEvent } from "./shapes.ts";
import { isObject } from "./vocabulary.ts";

/** A value that should be text; empty when it is not. */
export function textIn(value: unknown): string {
  return typeof value === "string" ? value : "";
}

/** The text of one content block; empty for other kinds. */
export function blockText(block: unknown): string {
  return isObject(block) ? textIn(block.text) : "";
}

/** A prompt as text, with a mark for each block that is not text. */
export function promptText(prompt: readonly { type: string }[]): string {
  return prompt.map((block) => block.type === "text" ? blockText(block) : `[${block.type}]`).join("\n");
}

/** The piece of the agent's reply that an event carries; empty for other events. */
export function replyText(event: SessionEvent): string {
  const chunk = event.type === "update" && event.update.sessionUpdate === "agent_message_chunk";
  return chunk ? blockText(event.update.content) : "";
}

/** The objects in a value that should be a list of them. */
export function objectsIn(list: unknown): Record<string, unknown>[] {
  return Array.isArray(list) ? list.filter(isObject) : [];
}

/** The files that a tool call names, in its locations and its diffs. */
export function toolPaths(toolCall: Record<string, unknown>): string[] {
  const named = [...objectsIn(toolCall.locations), ...objectsIn(toolCall.content)].map(({ path }) => path);
  return [...new Set(named.filter((path) => typeof path === "string"))];
}

/** The shell command that a tool call would run; empty when it names none. */
export function toolCommand(toolCall: Record<string, unknown>): string {
  const command = isObject(toolCall.rawInput)
    ? toolCall.rawInput.command ?? toolCall.rawInput.cmd
    : undefined;
  if (typeof command === "string") return command;
  return Array.isArray(command) ? JSON.stringify(command) : "";
}
