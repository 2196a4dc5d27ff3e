import type { Io } from "../../framework/io.ts";
import type { Paint } from "../../output/style.ts";
import { widthOf, wrap } from "../../output/text_width.ts";
import type { TextSink } from "../../output/transcript_printer.ts";

/** The rows under the transcript, each narrower than the terminal, and where the cursor is in them. */
export interface Footer {
  rows: string[];
  row: number;
  column: number;
}

// deno-lint-ignore no-control-regex
const PAINTS = /\x1b\[\d+m/g;

/**
 * A transcript that goes into the terminal's own scrollback, above a footer that is drawn again each time.
 * Only whole lines are ever left above it, so output cannot run into what is being typed.
 */
export class Screen implements TextSink {
  /** Grows whenever something is added to the transcript. */
  additions = 0;
  #finished: string[] = [];
  #partial = "";
  #paint?: Paint;
  /** The widths of the drawn rows above the cursor, and its column. */
  #drawn = { above: [] as number[], column: 0 };

  constructor(private readonly io: Io) {}

  /** The cells that a row may take. The last column is left free, because terminals differ on filling it. */
  get width(): number {
    return Math.max(10, this.io.size().columns - 1);
  }

  flow(text: string, paint?: Paint): void {
    this.#partial += text.replaceAll("\t", "    ");
    this.#paint = paint;
    this.additions += text.length;
  }

  lines(lines: string[]): void {
    this.#wrapFlow();
    if (this.#partial !== "") this.#finished.push(this.#painted(this.#partial));
    this.#partial = "";
    for (const line of lines) this.#finished.push(line);
    this.additions += lines.length;
  }

  /** Forgets all but the last of the lines that have not been drawn yet, and says whether there were more. */
  keepLast(count: number): boolean {
    this.#wrapFlow();
    return this.#finished.splice(0, Math.max(0, this.#finished.length - count)).length > 0;
  }

  /** Writes the new lines, and the footer under them. */
  draw({ rows, row, column }: Footer): void {
    this.#wrapFlow();
    const { columns } = this.io.size();
    const live = [...this.#partial === "" ? [] : [this.#painted(this.#partial)], ...rows];
    const below = rows.length - 1 - row;
    // A terminal that has been narrowed has folded the rows that were drawn.
    const { above, column: drawnColumn } = this.#drawn;
    const up = above.reduce((sum, width) => sum + Math.max(1, Math.ceil(width / columns)), 0) +
      Math.floor(drawnColumn / columns);
    const move = (count: number, way: string) => count > 0 ? `\x1b[${count}${way}` : "";
    const text = this.#finished.concat(live).join("\r\n");
    // The erase begins in the second column, because tmux saves the screen as history if it begins at the top left.
    this.io.out(`\r${move(up, "A")}\x1b[K\x1b[C\x1b[J\r${text}\r${move(below, "A")}${move(column, "C")}`);
    this.#finished = [];
    this.#drawn = {
      above: live.slice(0, -1 - below).map((line) => widthOf(line.replace(PAINTS, ""))),
      column,
    };
  }

  #wrapFlow(): void {
    if (this.#partial === "") return;
    const { width } = this;
    const rows = this.#partial.split("\n").flatMap((line) => wrap(line, width));
    this.#partial = rows.pop()!;
    for (const row of rows) this.#finished.push(this.#painted(row));
  }

  #painted(text: string): string {
    return this.#paint?.(text) ?? text;
  }
}
