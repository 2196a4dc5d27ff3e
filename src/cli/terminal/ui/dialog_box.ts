import type { Style } from "../../output/style.ts";
import type { Dialog } from "../display.ts";
import { cropped, cut, hintRow, rowWidth, spread } from "../layout.ts";
import type { Frame } from "./full_screen.ts";

const MAX_WIDTH = 100;

/** Draws a dialog in a box over the frame, and says whether it has anything to show. Its top stays where it is as it grows. */
export function drawDialog(frame: Frame, dialog: Dialog, style: Style): boolean {
  const { bold, cyan } = style;
  const width = Math.min(MAX_WIDTH, frame.width - 2);
  const top = Math.max(1, Math.floor((frame.height - 20) / 4));
  const height = Math.max(1, frame.height - 2 * top - 2);
  const whole = dialog.layout(width - 4, height);
  if (!whole) return false;
  const body = cropped(whole, height);
  const left = (frame.width - width) >> 1;
  const title = ` ${cut(dialog.title, width - 6)} `;
  const edge = (first: string, label: string, last: string) =>
    cyan(`${first}─`) + label + cyan("─".repeat(Math.max(0, width - 3 - rowWidth(label))) + last);
  frame.fade(style);
  frame.put(top, left, [
    edge("╭", bold(title), "╮"),
    ...body.rows.map((row) => `${cyan("│")} ${spread(row, "", width - 4)} ${cyan("│")}`),
    edge("╰", ` ${hintRow(dialog.hints(), width - 6, style)} `, "╯"),
  ]);
  frame.put(top + 1, left + 2, { ...body, rows: [] });
  return true;
}
