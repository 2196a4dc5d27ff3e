import type { Io } from "../framework/io.ts";
import { type Layout, rowWidth } from "./layout.ts";

/** A footer that shows nothing. */
export const BLANK: Layout = { rows: [""], row: 0, column: 0 };

/** Has the terminal show what is between these as one frame. */
export function atOnce(output: string): string {
  return `\x1b[?2026h${output}\x1b[?2026l`;
}

/**
 * Lines that go into the terminal's own scrollback, above a footer that is drawn again each time. pi-tui's screen
 * is not used for this, because it erases the scrollback when the terminal is resized.
 */
export class Screen {
  #finished: string[] = [];
  /** The widths of the drawn rows above the cursor, and its column. */
  #drawn = { above: [] as number[], column: 0 };

  constructor(private readonly io: Io) {}

  /** The cells that a row may take. The last column is left free, because terminals differ on filling it. */
  get width(): number {
    return Math.max(10, this.io.size().columns - 1);
  }

  /** Adds lines, which the next `draw` writes. */
  lines(lines: string[]): void {
    for (const line of lines) this.#finished.push(line);
  }

  /** Writes the new lines, and the footer under them. The footer must fit the terminal. */
  draw({ rows, row: wanted, column }: Layout): void {
    const { columns } = this.io.size();
    const row = wanted < 0 ? rows.length - 1 : wanted;
    // A terminal that has been narrowed has folded the rows that were drawn.
    const { above, column: drawnColumn } = this.#drawn;
    const up = above.reduce((sum, width) => sum + Math.max(1, Math.ceil(width / columns)), 0) +
      Math.floor(drawnColumn / columns);
    const move = (count: number, way: string) => count > 0 ? `\x1b[${count}${way}` : "";
    const text = this.#finished.concat(rows).join("\r\n");
    // The erase begins in the second column, because tmux saves the screen as history if it begins at the top left.
    const erase = `\r${move(up, "A")}\x1b[K\x1b[C\x1b[J\r`;
    this.io.out(atOnce(`${erase}${text}\r${move(rows.length - 1 - row, "A")}${move(column, "C")}`));
    this.#finished = [];
    this.#drawn = { above: rows.slice(0, row).map(rowWidth), column };
  }
}
