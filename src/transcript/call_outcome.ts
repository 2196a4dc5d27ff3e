/** How a tool call ended, and what it printed. */
import { clip, inert, inertLine, withoutColours } from "../system/inert_text.ts";
import type { ToolCall } from "./items.ts";

/** How many of its last lines are shown of a command that succeeded, and of any call that failed. */
const SHOWN_LINES = { succeeded: 5, failed: 20 };
const MAX_LINE_LENGTH = 500;

/** Whether the call failed. Some agents report a command as completed whatever its exit status. */
export function callFailed({ status, exitStatus, signal }: ToolCall): boolean {
  return status === "failed" || !!exitStatus || signal !== undefined;
}

/** How an ended call went, such as `exit 3`. It is empty for one that completed and is no command. */
export function outcomeOf({ status, kind, exitStatus, signal }: ToolCall): string {
  if (signal !== undefined) return inertLine(`signal ${signal}`);
  if (exitStatus !== undefined) return `exit ${exitStatus}`;
  return status !== "completed" ? status : kind === "execute" ? "exit status not reported" : "";
}

/** A call's output as lines, and how many earlier ones are left out. With `whole`, none is. */
export function outputOf(call: ToolCall, whole: boolean): { lines: string[]; omitted: number } {
  const failed = callFailed(call);
  const text = call.output.trimEnd();
  if (text === "" || !whole && !failed && call.kind !== "execute") return { lines: [], omitted: 0 };
  const all = text.split("\n");
  const shown = whole ? all : all.slice(-SHOWN_LINES[failed ? "failed" : "succeeded"]);
  const lines = shown.map((line) => {
    // A progress bar is drawn again and again after a carriage return, and a terminal shows the last.
    const drawn = withoutColours(line).trimEnd().split("\r").at(-1) ?? "";
    return inert(whole ? drawn : clip(drawn, MAX_LINE_LENGTH));
  });
  return { lines, omitted: all.length - shown.length };
}
