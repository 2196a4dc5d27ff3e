/** What a tool call does, as inert lines for a terminal or the page. */
import { isObject } from "../protocol/vocabulary.ts";
import { inert, inertLine } from "../system/inert_text.ts";
import { diffLines, type ShownLine } from "./diff_lines.ts";
import type { ToolCall, ToolDetails } from "./items.ts";

/** The lines of a larger edit are not counted, because that takes a diff. */
const MAX_COUNTED_LENGTH = 50_000;

const inTone = (tone?: ShownLine["tone"]) => (text: string): ShownLine => ({ text, tone });

/** A tool call's title, on one line. */
export function toolTitle({ title }: ToolDetails): string {
  return inertLine(title || "a tool call");
}

/** Each file that a tool call changes, and its diff. */
export function changedFiles({ diffs }: ToolDetails): ShownLine[] {
  return diffs.flatMap(({ path, oldText, newText }) => {
    const lines = diffLines(oldText, newText);
    const nothing = inTone("dim")(newText === "" ? "(an empty file)" : "(no change)");
    return [inTone("bold")(inertLine(path))].concat(lines.length > 0 ? lines : nothing);
  });
}

/** All that a permission request would do: its command, diffs or input, never cut short. */
export function requestBody(call: ToolDetails): ShownLine[] {
  const shown = commandLines(call).concat(changedFiles(call), beyondDiffs(call).map(inTone()));
  return shown.length > 0 ? shown : inputLines(call).map(inTone());
}

/** How much there is to open. */
export function sizeOf({ diffs, output }: ToolCall): string {
  if (diffs.length === 0) {
    const lines = output.trimEnd() === "" ? 0 : output.trimEnd().split("\n").length;
    return lines === 0 ? "" : `${lines} ${lines === 1 ? "line" : "lines"}`;
  }
  if (diffs.some(({ oldText, newText }) => oldText.length + newText.length > MAX_COUNTED_LENGTH)) {
    return "a diff";
  }
  const lines = diffs.flatMap(({ oldText, newText }) => diffLines(oldText, newText));
  return ["+", "-"].map((sign) => sign + lines.filter(({ text }) => text[0] === sign).length).join(" ");
}

/** The command, and then the rest of its input, such as its folder, because that is part of what it does. */
function commandLines({ command, commandFields, input }: ToolDetails): ShownLine[] {
  if (command === "") return [];
  const rest = Object.entries(isObject(input) ? input : {})
    .filter(([name]) => !commandFields.includes(name))
    .map(([name, value]) => inertLine(`${name}: ${JSON.stringify(value)}`));
  return inert(`$ ${command}`).split("\n").map(inTone("bold")).concat(rest.map(inTone("dim")));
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
