/** A transcript's items as rows, for `attach` and `ui`. A message has `markdownRows`. */
import { clip, inert, inertLine } from "../../../system/inert_text.ts";
import type { Item, ToolCall } from "../../../transcript/items.ts";
import { hasEnded } from "../../../transcript/open_calls.ts";
import { sizeOf } from "../../../transcript/call_lines.ts";
import type { Style } from "../../output/style.ts";
import { wrap } from "../../output/text_width.ts";
import { toolTitle } from "../../output/tool_call.ts";
import { callFailed, outcomeOf } from "../../../transcript/call_outcome.ts";
import { TextBuffer, TranscriptPrinter } from "../../output/transcript_printer.ts";
import { cut, folded, rowWidth } from "../layout.ts";

/** How much of an item is shown. A `preview` has the end of a command's output, and an edit's diff. */
export type Detail = "line" | "preview" | "whole";

const FOLDED_PROMPT_ROWS = 12;

/** Whether an empty row stands between two items. Short ones follow each other closely. */
export function areApart(above: Item["type"] | undefined, below: Item["type"]): boolean {
  const standsAlone = (type: string) => /^(prompt|message|plan|request|question)$/.test(type);
  return above !== undefined && (standsAlone(above) || standsAlone(below));
}

/** The rows of any item but a message, each at most `width` cells. */
export function itemRows(item: Item, detail: Detail, width: number, style: Style): string[] {
  switch (item.type) {
    case "message":
      return [];
    case "thought": {
      if (detail === "whole") return ["▾ Thought", ...indent(item.text, "  ", width)].map(style.dim);
      const gist = inertLine(item.text.trimStart().slice(0, 2 * width)).replaceAll("**", "");
      return [style.dim(cut(`▸ Thought: ${gist}`, width))];
    }
    case "prompt": {
      const most = detail === "line" ? FOLDED_PROMPT_ROWS : Infinity;
      const rows = indent(clip(item.text, most * width), item.steered ? ">> " : "> ", width);
      const more = rows.length > most ? [style.dim("  … Ctrl-O or a click shows all")] : [];
      return [...rows.slice(0, most).map((row) => style.bold(style.cyan(row))), ...more];
    }
    case "tool_call":
      if (detail === "line" || !hasEnded(item)) return callRows(item, detail, width, style);
      break;
    case "request":
    case "question":
      if (detail === "line") return []; // Its answer names it.
  }
  const text = new TextBuffer();
  new TranscriptPrinter(text, style, detail === "whole" ? "everything" : "usual", "Ctrl-O shows all").print(
    item,
  );
  const isRequest = item.type === "request" || item.type === "question";
  return text.take().split("\n").slice(0, -1)
    .flatMap((line) => [...folded(line, width, isRequest ? `${style.yellow("│")} ` : "    ")]);
}

function indent(text: string, margin: string, width: number): string[] {
  return inert(text.trimEnd()).replaceAll("\t", "    ").split("\n")
    .flatMap((line) => wrap(line, width - margin.length)).map((row) => margin + row);
}

/** A call on one row, and under one that is open and still runs, what it has printed so far. */
function callRows(call: ToolCall, detail: Detail, width: number, style: Style): string[] {
  const { dim, green, red, yellow } = style;
  const failed = callFailed(call);
  const mark = !hasEnded(call)
    ? yellow("…")
    : call.status === "unfinished"
    ? dim("-")
    : failed
    ? red("✗")
    : green("✓");
  const facts = [failed || call.status === "unfinished" ? outcomeOf(call) : "", sizeOf(call)].filter(Boolean)
    .join(", ");
  const end = facts && (failed ? red : dim)(cut(` (${facts})`, width >> 1));
  const row = `${mark} ${cut(clip(toolTitle(call), 4 * width), width - 2 - rowWidth(end))}${end}`;
  if (detail !== "whole") return [row];
  return [row, ...itemRows({ ...call, status: "completed" }, detail, width, style).slice(1)];
}
