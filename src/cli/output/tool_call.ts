/** A tool call as people read it. Its shape is the agent's to choose, so every part may be missing. */
import {
  blockText,
  commandFields,
  objectsIn,
  textIn,
  toolCommand,
  toolPaths,
} from "../../transcript/content.ts";
import type { EventOf } from "../../protocol/shapes.ts";
import { isObject } from "../../protocol/vocabulary.ts";
import { inert, inertLine } from "../../system/inert_text.ts";
import { renderDiff } from "./diff.ts";
import { commandOnOneLine } from "./requests.ts";
import type { Style } from "./style.ts";
import { fit, fitEnd, widthOf } from "./text_width.ts";

type ToolCall = Record<string, unknown>;

/** A tool call's title, on one line. */
export function toolTitle(toolCall: ToolCall): string {
  return inertLine(textIn(toolCall.title) || "a tool call");
}

/** Each file that a tool call changes, and its diff. */
export function toolDiffs(toolCall: ToolCall, style: Style): string[] {
  return diffsIn(toolCall).flatMap(({ path, oldText, newText }) => {
    const lines = renderDiff(textIn(oldText), textIn(newText), style);
    const nothing = style.dim(textIn(newText) === "" ? "(an empty file)" : "(no change)");
    return [style.bold(inertLine(textIn(path)))].concat(lines.length > 0 ? lines : nothing);
  });
}

function diffsIn(toolCall: ToolCall): Record<string, unknown>[] {
  return objectsIn(toolCall.content).filter(({ type }) => type === "diff");
}

/**
 * A request in one line of `width` cells, to stand beside the keys that answer it. Blanks hide nothing, and a
 * long one keeps both its ends and says that its middle is missing.
 */
export function requestSummary({ id, kind, title, toolCall }: EventOf<"permission">, width: number): string {
  const subject = toolCommand(toolCall) || toolPaths(toolCall).join(", ") || title;
  const line = commandOnOneLine(`Request ${id} (${kind}): ${subject}`).replace(/\s+/g, " ");
  if (widthOf(line) <= width) return line;
  const mark = "[cut; see above]";
  const room = width - mark.length;
  if (room < 2) return fit(line, width);
  const start = fit(line, Math.ceil(room * 0.6));
  // No grapheme that could be shown is longer than this, and the whole command may be megabytes.
  return start + mark + fitEnd(line.slice(-100 * width), room - widthOf(start));
}

/**
 * All that a permission request would do: its command, diffs or input, never cut short. Every line has a
 * margin, so that nothing in it can pass for a question of acpmux's own.
 */
export function requestLines({ id, kind, toolCall }: EventOf<"permission">, style: Style): string[] {
  const command = toolCommand(toolCall);
  const diffs = toolDiffs(toolCall, style);
  const plain = (lines: string) => lines === "" ? [] : inert(lines).split("\n");
  const others = () => {
    const texts = objectsIn(toolCall.content).map(({ content }) => blockText(content));
    return [
      ...toolPaths(toolCall).map(inertLine),
      ...[...texts, inputBesides(toolCall, texts)].flatMap(plain),
    ];
  };
  // What else a command is given, such as its folder, is part of what it does.
  const inCommand = new Map(commandFields(toolCall));
  const besides = Object.entries(command && isObject(toolCall.rawInput) ? toolCall.rawInput : {})
    .filter(([name]) => !inCommand.has(name))
    .map(([name, value]) => style.dim(inertLine(`${name}: ${JSON.stringify(value)}`)));
  const shown = plain(command && `$ ${command}`).map(style.bold).concat(besides, diffs);
  return [style.yellow(`? Request ${id} (${inertLine(kind)}): ${toolTitle(toolCall)}`)]
    .concat((shown.length > 0 ? shown : others()).map((line) => `${style.yellow("│")} ${line}`));
}

/** A tool call's input as JSON, without the fields that only repeat a text on show, as a plan to approve does. */
function inputBesides({ rawInput }: ToolCall, texts: string[]): string {
  if (!isObject(rawInput)) return rawInput === undefined ? "" : JSON.stringify(rawInput, null, 2);
  const shown = new Set<unknown>(texts.filter((text) => text !== ""));
  const rest = Object.entries(rawInput).filter(([, value]) => !shown.has(value));
  return rest.length === 0 ? "" : JSON.stringify(Object.fromEntries(rest), null, 2);
}
