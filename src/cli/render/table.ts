import { inertLine } from "../../system/inert_text.ts";

/** Rows in aligned columns. Every cell is made inert. */
export function table(rows: string[][]): string {
  const cells = rows.map((row) => row.map(inertLine));
  const widths = cells.reduce(
    (most, row) => row.map((cell, i) => Math.max(cell.length, most[i] ?? 0)),
    [] as number[],
  );
  return cells.map((row) => row.map((cell, i) => cell.padEnd(widths[i]!)).join("  ").trimEnd()).join("\n");
}
