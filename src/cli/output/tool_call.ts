/** Tool calls and permission requests as people read them. */
import { isObject } from "../../protocol/vocabulary.ts";
import { inert, inertLine } from "../../system/inert_text.ts";
import type { PermissionRequest, ToolDetails } from "../../transcript/items.ts";
import { subjectOf } from "../../transcript/requested_call.ts";
import { renderDiff } from "./diff.ts";
import { commandOnOneLine } from "./requests.ts";
import type { Style } from "./style.ts";
import { fit, fitEnd, widthOf } from "./text_width.ts";

/** A tool call's title, on one line. */
export function toolTitle({ title }: ToolDetails): string {
  return inertLine(title || "a tool call");
}

/** Each file that a tool call changes, and its diff. */
export function toolDiffs({ diffs }: ToolDetails, style: Style): string[] {
  return diffs.flatMap(({ path, oldText, newText }) => {
    const lines = renderDiff(oldText, newText, style);
    const nothing = style.dim(newText === "" ? "(an empty file)" : "(no change)");
    return [style.bold(inertLine(path))].concat(lines.length > 0 ? lines : nothing);
  });
}

/**
 * A request in one line of `width` cells, to stand beside the keys that answer it. White space is collapsed, so
 * that it cannot push anything out of sight. A long request keeps both its ends and says that its middle is cut.
 */
export function requestSummary({ id, kind, title, call }: PermissionRequest, width: number): string {
  const subject = subjectOf(call) || title;
  const line = commandOnOneLine(`Request ${id} (${kind}): ${subject}`).replace(/\s+/g, " ");
  if (widthOf(line) <= width) return line;
  const mark = "[cut; see above]";
  const room = width - mark.length;
  if (room < 2) return fit(line, width);
  const start = fit(line, Math.ceil(room * 0.6));
  // The command may be megabytes long, so only its end is measured. 100 code units a cell is enough for any grapheme.
  return start + mark + fitEnd(line.slice(-100 * width), room - widthOf(start));
}

/**
 * All that a permission request would do: its command, diffs or input, never cut short. Every line has a
 * margin, so that nothing in it can pass for a question of acpmux's own.
 */
export function requestLines({ id, kind, call }: PermissionRequest, style: Style): string[] {
  const shown = commandLines(call, style).concat(toolDiffs(call, style), beyondDiffs(call));
  return [style.yellow(`? Request ${id} (${inertLine(kind)}): ${toolTitle(call)}`)]
    .concat((shown.length > 0 ? shown : inputLines(call)).map((line) => `${style.yellow("│")} ${line}`));
}

/** The command, and then the rest of its input, such as its folder, because that is part of what it does. */
function commandLines({ command, commandFields, input }: ToolDetails, style: Style): string[] {
  if (command === "") return [];
  const rest = Object.entries(isObject(input) ? input : {})
    .filter(([name]) => !commandFields.includes(name))
    .map(([name, value]) => style.dim(inertLine(`${name}: ${JSON.stringify(value)}`)));
  return inert(`$ ${command}`).split("\n").map(style.bold).concat(rest);
}

/** What an edit's diffs leave out: other files that it names, and options such as `replace_all`. */
function beyondDiffs({ command, diffs, paths, input }: ToolDetails): string[] {
  if (diffs.length === 0) return [];
  const changed = new Set(diffs.map(({ path }) => path));
  const others = paths.filter((path) => !changed.has(path)).map((path) => `also ${path}`);
  const texts = [...paths, ...diffs.flatMap(({ oldText, newText }) => [oldText, newText])];
  // A list, an object or several lines are the edit itself in another form.
  const isOption = (value: unknown) =>
    typeof value === "string"
      ? !value.includes("\n") && !texts.some((text) => text.includes(value))
      : typeof value !== "object" && value !== false;
  const options = Object.entries(command === "" && isObject(input) ? input : {})
    .filter(([, value]) => isOption(value)).map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  return others.concat(options).map(inertLine);
}

/** What is shown of a call that has neither a command nor a diff: its paths, its texts and its input. */
function inputLines(call: ToolDetails): string[] {
  const texts = [...call.texts, inputAsJson(call)].filter((text) => text !== "");
  return call.paths.map(inertLine).concat(texts.flatMap((text) => inert(text).split("\n")));
}

/** A tool call's input as JSON, without the fields that repeat one of its texts, as a plan to approve does. */
function inputAsJson({ input, texts }: ToolDetails): string {
  if (!isObject(input)) return input === undefined ? "" : JSON.stringify(input, null, 2);
  const shown = new Set<unknown>(texts);
  const rest = Object.entries(input).filter(([, value]) => !shown.has(value));
  return rest.length === 0 ? "" : JSON.stringify(Object.fromEntries(rest), null, 2);
}
