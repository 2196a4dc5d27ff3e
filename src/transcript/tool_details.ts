/** Reads an ACP tool call, which arrives as an announcement and then as updates to some of its fields. */
import type { EventOf } from "../protocol/shapes.ts";
import { blockText, commandFields, objectsIn, textIn, toolCommand, toolPaths } from "./content.ts";
import type { PermissionRequest, ToolDetails } from "./items.ts";
import { mediaIn } from "./media.ts";
import { namedPaths } from "./named_paths.ts";
import type { Update } from "./updates.ts";

/** The fields that say what a tool call does. */
export const DESCRIBING_FIELDS = ["title", "kind", "content", "locations", "rawInput"];

/** A tool call's id as text, whatever the agent sent as one. */
export function toolCallId({ toolCallId: id }: Update): string {
  return typeof id === "string" ? id : JSON.stringify(id ?? null);
}

/** The typed fields of a tool call. */
export function toolDetails(toolCall: Update): ToolDetails {
  const { title, kind, rawInput } = toolCall;
  const content = objectsIn(toolCall.content);
  return {
    id: toolCallId(toolCall),
    title: typeof title === "string" ? title : undefined,
    kind: typeof kind === "string" ? kind : undefined,
    command: toolCommand(toolCall),
    paths: toolPaths(toolCall),
    diffs: content.filter(({ type }) => type === "diff").map(({ path, oldText, newText }) => ({
      path: textIn(path),
      oldText: textIn(oldText),
      newText: textIn(newText),
    })),
    texts: content.map((block) => blockText(block.content)).filter((text) => text !== ""),
    media: content.flatMap((block) => mediaIn(block.content) ?? []),
    input: rawInput,
    commandFields: commandFields(toolCall).map(([name]) => name),
  };
}

/** The same for a call that waits for approval, with the paths that only its input names, such as a move's target. */
export function requestedDetails(toolCall: Update): ToolDetails {
  return { ...toolDetails(toolCall), paths: namedPaths(toolCall) };
}

/** The item for a permission event. It needs no earlier event, because the daemon stores each request whole. */
export function requestOf(event: EventOf<"permission">): PermissionRequest {
  const { seq, id, title, kind, toolCall, options, asked } = event;
  return { type: "request", seq, id, title, kind, call: requestedDetails(toolCall), options, asked };
}
