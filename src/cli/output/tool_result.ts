import { inertLine } from "../../system/inert_text.ts";
import { outcomeOf, outputOf } from "../../transcript/call_outcome.ts";
import type { ToolCall } from "../../transcript/items.ts";
import { describeMedia } from "../../transcript/media.ts";
import type { Style } from "./style.ts";
import { toolDiffs } from "./tool_call.ts";

export { outcomeOf };

/** What stands under an ended call's title: its output, its media and its diffs. */
export function resultLines(
  call: ToolCall,
  style: Style,
  { whole = false, diffs = true, rest = "log -v has all" } = {},
): string[] {
  const { lines, omitted } = outputOf(call, whole);
  const more = omitted > 0 ? [`… ${omitted} earlier ${omitted === 1 ? "line" : "lines"}; ${rest}`] : [];
  return [...more, ...lines.map((line) => `│ ${line}`.trimEnd())].map(style.dim)
    .concat(call.media.map((media) => inertLine(describeMedia(media))))
    .concat(diffs && call.status === "completed" ? toolDiffs(call, style) : [])
    .map((line) => `  ${line}`);
}
