// deno-lint-ignore-file no-control-regex
/** Rows of a screen: inert text that may be painted. */
import type { Style } from "../output/style.ts";
import { cellsOf, graphemes, widthOf } from "../output/text_width.ts";

/** Some rows, and where the cursor is in them. It is not shown when `row` is negative. */
export interface Layout {
  rows: string[];
  row: number;
  column: number;
}

/** A key, and what it does. */
export type Hint = readonly [key: string, does: string];

const PAINTS = /(\x1b\[[\d;]*m)/g;
const RESET = "\x1b[0m";

/** Rows with no cursor. */
export function still(rows: string[]): Layout {
  return { rows, row: -1, column: 0 };
}

/** The parts one under another, with the cursor of the last that has one. */
export function stack(...parts: (Layout | string[])[]): Layout {
  const whole = still([]);
  for (const part of parts) {
    const { rows, row, column } = Array.isArray(part) ? still(part) : part;
    if (row >= 0) [whole.row, whole.column] = [whole.rows.length + row, column];
    whole.rows = whole.rows.concat(rows);
  }
  return whole;
}

/** The layout with `first` before its first row, and as much space before the others. */
export function indented({ rows, row, column }: Layout, first: string): Layout {
  const margin = " ".repeat(rowWidth(first));
  return {
    rows: rows.map((text, at) => (at === 0 ? first : margin) + text),
    row,
    column: column + margin.length,
  };
}

/** At most `height` rows: the last ones, or as near the end as keeps the cursor in sight. */
export function cropped({ rows, row, column }: Layout, height: number): Layout {
  const top = Math.max(0, Math.min(rows.length - height, row < 0 ? Infinity : row));
  return { rows: rows.slice(top, top + height), row: row < 0 ? row : row - top, column };
}

/** The row without its paint. */
export function unpainted(row: string): string {
  return row.replace(PAINTS, "");
}

/** The cells that a row takes. */
export function rowWidth(row: string): number {
  return widthOf(unpainted(row));
}

/** A line as rows of at most `width` cells, cut anywhere, so that not even a space is lost. Later rows begin with `margin`. */
export function* folded(line: string, width: number, margin = ""): Generator<string> {
  const marginWidth = rowWidth(margin);
  let [row, used, paints] = ["", 0, ""];
  for (const [at, part] of line.replaceAll("\t", "    ").split(PAINTS).entries()) {
    if (at % 2 === 1) paints = part === RESET ? "" : paints + part;
    const whole = at % 2 === 1 ? 0 : part.length > 2 * width ? Infinity : widthOf(part);
    if (used + whole <= width) {
      [row, used] = [row + part, used + whole];
      continue;
    }
    for (const grapheme of graphemes(part)) {
      const cells = cellsOf(grapheme);
      if (used + cells > width && used > marginWidth) {
        yield row + (paints && RESET);
        [row, used] = [margin + paints, marginWidth];
      }
      [row, used] = [row + grapheme, used + cells];
    }
  }
  yield row;
}

/** The row in at most `width` cells, ending in an ellipsis when some was cut. */
export function cut(row: string, width: number): string {
  if (width < 2) return rowWidth(row) > width ? "…".repeat(Math.max(0, width)) : row;
  const [whole, more] = folded(row, width);
  return more === undefined ? whole! : `${folded(row, width - 1).next().value}…`;
}

/** A row of exactly `width` cells, with one text at each end. The left one gives way. */
export function spread(left: string, right: string, width: number): string {
  const end = cut(right, width);
  const room = width - rowWidth(end);
  const start = cut(left, end === "" ? room : room - 1);
  return start + " ".repeat(Math.max(0, room - rowWidth(start))) + end;
}

/** As many of the hints as fit in one row. The last `kept` always stay. */
export function hintRow(hints: readonly Hint[], width: number, { bold, dim }: Style, kept = 1): string {
  const shown = hints.map(([key, does]) => `${bold(key)} ${dim(does)}`);
  while (shown.length > kept && rowWidth(shown.join("  ")) > width) shown.splice(-1 - kept, 1);
  return cut(shown.join("  "), width);
}

/** Where a window of `height` rows begins, moved as little as brings the rows from `first` to `last` into it. */
export function scrolledTo(top: number, first: number, last: number, height: number): number {
  return Math.max(0, Math.min(first, Math.max(top, last - height + 1)));
}
