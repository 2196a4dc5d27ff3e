/** A tool call as people read it. Its shape is the agent's to choose, so every part may be missing. */
import { blockText, objectsIn, textIn, toolCommand, toolPaths } from "../../protocol/content.ts";
import type { EventOf, PendingRequest } from "../../protocol/shapes.ts";
import { isObject } from "../../protocol/vocabulary.ts";
import { inert, inertLine } from "../../system/inert_text.ts";
import { renderDiff } from "./diff.ts";
import type { Style } from "./style.ts";

type ToolCall = Record<string, unknown>;

/** A tool call's title, on one line. */
export function toolTitle(toolCall: ToolCall): string {
  return inertLine(textIn(toolCall.title) || "a tool call");
}

/** Each file that a tool call changes, and its diff. */
export function toolDiffs(toolCall: ToolCall, style: Style): string[] {
  return objectsIn(toolCall.content).filter(({ type }) => type === "diff").flatMap((
    { path, oldText, newText },
  ) => [style.bold(inertLine(textIn(path)))].concat(renderDiff(textIn(oldText), textIn(newText), style)));
}

/** A request in one line, to stand beside the keys that answer it. What it acts on comes first, and blanks hide nothing. */
export function requestSummary({ id, kind, title, detail }: PendingRequest): string {
  return inertLine(`Request ${id} (${kind}): ${detail || title}`).replace(/\s+/g, " ");
}

/**
 * All that a permission request would do: its command, diffs or input, never cut short. Every line has a
 * margin, so that nothing in it can pass for a question of acpmux's own.
 */
export function requestLines({ id, kind, toolCall }: EventOf<"permission">, style: Style): string[] {
  const command = toolCommand(toolCall);
  const diffs = toolDiffs(toolCall, style);
  const plain = (lines: string) => lines === "" ? [] : inert(lines).split("\n");
  const input = toolCall.rawInput === undefined ? "" : JSON.stringify(toolCall.rawInput, null, 2);
  const others = () => [
    ...toolPaths(toolCall).map(inertLine),
    ...objectsIn(toolCall.content).flatMap(({ content }) => plain(blockText(content))),
    ...plain(input === "{}" ? "" : input),
  ];
  // What else a command is given, such as its folder, is part of what it does.
  const besides = Object.entries(command && isObject(toolCall.rawInput) ? toolCall.rawInput : {})
    .filter(([, value]) => value !== command && JSON.stringify(value) !== command)
    .map(([name, value]) => style.dim(inertLine(`${name}: ${JSON.stringify(value)}`)));
  const shown = plain(command && `$ ${command}`).map(style.bold).concat(besides, diffs);
  return [style.yellow(`? Request ${id} (${inertLine(kind)}): ${toolTitle(toolCall)}`)]
    .concat((shown.length > 0 ? shown : others()).map((line) => `${style.yellow("│")} ${line}`));
}
