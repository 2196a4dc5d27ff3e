import { inertLine } from "../../system/inert_text.ts";
import type { Io } from "../framework/io.ts";
import { fit, widthOf } from "./text_width.ts";

/** The width of each column's widest cell. */
export function columnWidths(cells: string[][]): number[] {
  const most: number[] = [];
  for (const row of cells) row.forEach((cell, i) => most[i] = Math.max(widthOf(cell), most[i] ?? 0));
  return most;
}

/** A cell with the spaces that make it `width` wide. */
export function padded(cell: string, width: number): string {
  return cell + " ".repeat(Math.max(0, width - widthOf(cell)));
}

/** Rows in aligned columns. Every cell is made inert. */
export function table(rows: string[][]): string {
  const cells = rows.map((row) => row.map(inertLine));
  const widths = columnWidths(cells);
  return cells.map((row) => row.map((cell, i) => padded(cell, widths[i]!)).join("  ").trimEnd()).join("\n");
}

/** The same, with each line cut to fit a terminal. A pipe gets it whole. */
export function fittedTable(rows: string[][], io: Io): string {
  const room = io.isTerminal("stdout") ? io.size().columns : Infinity;
  return table(rows).split("\n").map((line) => fit(line, room)).join("\n");
}
