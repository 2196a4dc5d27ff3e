/** What the daemon needs to know of the tool call in a permission request, before it judges the request. */
import type { SessionEvent } from "../protocol/shapes.ts";
import { isObject } from "../protocol/vocabulary.ts";
import { objectsIn } from "./content.ts";
import type { ToolDetails } from "./items.ts";
import { DESCRIBING_FIELDS } from "./tool_details.ts";
import { type Update, updateKind } from "./updates.ts";

/**
 * Fills in the fields that a request's tool call leaves out, from the call's earlier updates. Codex, for one, sends
 * the diff only before it asks. `eventsWith` gives the events whose JSON contains a text, newest first.
 */
export function completeToolCall(
  toolCall: Update,
  eventsWith: (json: string) => Iterable<SessionEvent>,
): Update {
  const whole = { ...toolCall };
  const { toolCallId } = toolCall;
  if (typeof toolCallId !== "string") return whole;
  for (const event of eventsWith(JSON.stringify(toolCallId))) {
    if (event.type !== "update" || event.update.toolCallId !== toolCallId) continue;
    for (const field of DESCRIBING_FIELDS) whole[field] ??= event.update[field];
    // opencode asks with no locations, having said before which file it reads or where its command runs.
    if (Array.isArray(whole.locations) && whole.locations.length === 0) {
      whole.locations = event.update.locations ?? [];
    }
    // An agent may use an id again, so what came before the announcement belongs to another call.
    if (updateKind(event.update) === "tool_start") break;
  }
  return whole;
}

/** Whether a tool call names more files in its locations than it has diffs for. */
export function lacksDiffs({ content, locations }: Update): boolean {
  const files = (list: unknown) => new Set(objectsIn(list).flatMap(({ path }) => path ?? [])).size;
  return files(content) < files(locations);
}

/** What a call acts on, in brief: its command, else its paths, else its input. */
export function subjectOf({ command, commandFields, paths, input }: ToolDetails): string {
  if (/\s/.test(command)) return command;
  if (command === "" && paths.length > 0) return paths.join(", ");
  if (!isObject(input)) return typeof input === "string" ? input : JSON.stringify(input ?? undefined) ?? "";
  // A bare program says little, and its arguments may be in fields of any name.
  const rest = Object.entries(input).filter(([name]) =>
    name !== "description" && !commandFields.includes(name)
  );
  return rest.length === 0 ? command : `${command} ${JSON.stringify(Object.fromEntries(rest))}`.trimStart();
}
