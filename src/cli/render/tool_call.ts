/** A tool call as people read it. Its shape is the agent's to choose, so every part may be missing. */
import { blockText, objectsIn, toolCommand, toolPaths } from "../../protocol/content.ts";
import type { EventOf } from "../../protocol/shapes.ts";
import { inert, inertLine } from "../../system/inert_text.ts";
import { renderDiff } from "./diff.ts";
import type { Style } from "./style.ts";

type ToolCall = Record<string, unknown>;

const text = (value: unknown) => typeof value === "string" ? value : "";

/** A tool call's title, on one line. */
export function toolTitle(toolCall: ToolCall): string {
  return inertLine(text(toolCall.title) || "a tool call");
}

/** Each file that a tool call changes, and its diff. */
export function toolDiffs(toolCall: ToolCall, style: Style): string[] {
  return objectsIn(toolCall.content).filter(({ type }) => type === "diff").flatMap((
    { path, oldText, newText },
  ) => [style.bold(inertLine(text(path)))].concat(renderDiff(text(oldText), text(newText), style)));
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
  const shown = plain(command && `$ ${command}`).map(style.bold).concat(diffs);
  return [style.yellow(`? Request ${id} (${inertLine(kind)}): ${toolTitle(toolCall)}`)]
    .concat((shown.length > 0 ? shown : others()).map((line) => `${style.yellow("│")} ${line}`));
}
