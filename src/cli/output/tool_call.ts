/** Tool calls and permission requests as people read them. */
import { inertLine } from "../../system/inert_text.ts";
import type { PermissionRequest, ToolDetails } from "../../transcript/items.ts";
import { subjectOf } from "../../transcript/requested_call.ts";
import { changedFiles, requestBody, toolTitle } from "../../transcript/call_lines.ts";
import type { ShownLine } from "../../transcript/diff_lines.ts";
import { commandOnOneLine } from "./requests.ts";
import type { Style } from "./style.ts";
import { fit, fitEnd, widthOf } from "./text_width.ts";

export { toolTitle };

const PAINTS = { added: "green", removed: "red", dim: "dim", bold: "bold" } as const;

function painted(lines: ShownLine[], style: Style): string[] {
  return lines.map(({ text, tone }) => tone ? style[PAINTS[tone]](text) : text);
}

/** Each file that a tool call changes, and its diff. */
export function toolDiffs(call: ToolDetails, style: Style): string[] {
  return painted(changedFiles(call), style);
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
  return [style.yellow(`? Request ${id} (${inertLine(kind)}): ${toolTitle(call)}`)]
    .concat(painted(requestBody(call), style).map((line) => `${style.yellow("│")} ${line}`));
}
