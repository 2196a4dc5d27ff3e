import type { Session } from "../../protocol/shapes.ts";
import type { Status } from "../../protocol/vocabulary.ts";
import { inertLine } from "../../system/inert_text.ts";
import type { Io } from "../framework/io.ts";
import {
  ago,
  describeChanges,
  describeMove,
  describePlan,
  describeStatus,
  describeUsage,
} from "../../client/progress.ts";
import { type Style, styleOf } from "./style.ts";
import { columnWidths, padded } from "./table.ts";
import { fit, fitEnd, widthOf } from "./text_width.ts";

const HEADINGS = ["SESSION", "STATUS", "AGENT", "POLICY", "QUEUE", "AGE", "ACTIVE", "DETAIL"];
const [SESSION, STATUS, AGENT, POLICY, QUEUE, AGE, ACTIVE, DETAIL] = [0, 1, 2, 3, 4, 5, 6, 7];
/** The steps that narrow a table which is too wide. Each names a column and its least width; 0 drops the column. */
const SHRINK_STEPS = [
  [DETAIL, 10],
  [AGENT, 8],
  [DETAIL, 0],
  [SESSION, 20],
  [AGE, 0],
  [POLICY, 0],
  [QUEUE, 0],
  [AGENT, 0],
  [ACTIVE, 0],
  [SESSION, 4],
] as const;
const GAP = "  ";

/** The colour of each status that has one. */
export const STATUS_PAINT: Partial<Record<Status, keyof Style>> = {
  waiting: "yellow",
  crashed: "red",
  running: "green",
  unreachable: "red",
  closed: "dim",
};

/** Sessions as `ls` shows them: fitted to a terminal, where each has a line about its conversation, and whole in a pipe. */
export function sessionTable(sessions: Session[], io: Io, withProgress = true): string {
  const style = styleOf(io, "stdout");
  const room = io.isTerminal("stdout") ? io.size().columns : Infinity;
  const secondLine = withProgress && room < Infinity;
  const rows = [HEADINGS, ...sessions.map((session) => cellsOf(session, secondLine))];
  const widths = shrinkToFit(columnWidths(rows), room);
  const shown = [...widths.keys()].filter((column) => widths[column]! > 0);
  return rows.map((row, index) => {
    const paint = STATUS_PAINT[sessions[index - 1]?.status as Status];
    const line = shown.map((column) => {
      const cell = fitted(row[column]!, widths[column]!);
      return column === STATUS && paint ? style[paint](cell) : cell;
    }).join(GAP).trimEnd();
    const session = sessions[index - 1];
    if (!session) return style.bold(line);
    const progress = secondLine ? progressLine(session, room) : "";
    return progress ? `${line}\n${style.dim(progress)}` : line;
  }).join("\n");
}

function fitted(text: string, width: number): string {
  const spare = width - widthOf(text);
  if (spare >= 0) return text + " ".repeat(spare);
  // A folder's end says more than its beginning.
  return padded(/^[/~]/.test(text) ? fitEnd(text, width) : fit(text, width), width);
}

/** The title takes a third of the width at most, and the last line what the rest leaves. */
function progressLine(session: Session, room: number): string {
  const title = fit(inertLine(session.title ?? ""), Math.floor(room / 3));
  const parts = [
    title,
    describeChanges(session),
    describePlan(session),
    describeUsage(session),
    session.lastLine,
  ].filter(Boolean);
  return parts.length > 0 ? fit(inertLine(`  ${parts.join(" · ")}`), room) : "";
}

function cellsOf(session: Session, hasSecondLine: boolean): string[] {
  const { ref, harness, model, policy, queued, pending, branch, cwd } = session;
  const place = describeMove(session) ||
    [branch ?? cwd, !hasSecondLine && describeChanges(session)].filter(Boolean).join(" ");
  return [
    ref,
    describeStatus(session),
    model ? `${harness}/${model}` : harness,
    policy,
    queued > 0 ? String(queued) : "-",
    ago(session.createdAt),
    ago(session.updatedAt),
    pending[0] ? `asks: ${pending[0].title}` : session.native ? "open in its own terminal" : place,
  ].map(inertLine);
}

function shrinkToFit(widths: number[], room: number): number[] {
  const excess = () => widths.reduce((sum, width) => sum + (width && width + GAP.length), -GAP.length) - room;
  for (const [column, least] of SHRINK_STEPS) {
    if (excess() <= 0) break;
    widths[column] = least && Math.min(widths[column]!, Math.max(least, widths[column]! - excess()));
  }
  return widths;
}
