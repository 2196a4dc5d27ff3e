import type { Io } from "../../framework/io.ts";
import type { Style } from "../../output/style.ts";
import { type Layout, unpainted } from "../layout.ts";
import { atOnce } from "../screen.ts";

/** The other screen, with no wrapping, the mouse's buttons reported, and the window's title kept for later. */
export const FULL_SCREEN = {
  on: "\x1b[22;0t\x1b[?1049h\x1b[?7l\x1b[?1000h\x1b[?1006h",
  off: "\x1b[?1006l\x1b[?1000l\x1b[?7h\x1b[0m\x1b[?25h\x1b[?1049l\x1b[23;0t",
};

/** A rectangle of the screen. */
export interface Area {
  top: number;
  left: number;
  width: number;
  height: number;
}

/** One frame. Each part is placed by its column, so a character that a terminal measures otherwise shifts nothing else. */
export class Frame {
  readonly rows: string[];
  cursor?: { row: number; column: number };

  constructor(readonly width: number, readonly height: number) {
    this.rows = Array(height).fill("");
  }

  /** Dims all that has been drawn, to set off what comes next. */
  fade({ dim }: Style): void {
    for (const [at, row] of this.rows.entries()) this.rows[at] = dim(unpainted(row));
  }

  /** Draws over what is there. */
  put(top: number, left: number, part: Layout | string[]): void {
    for (const [at, row] of (Array.isArray(part) ? part : part.rows).entries()) {
      if (top + at in this.rows && row !== "") this.rows[top + at] += `\x1b[${left + 1}G${row}\x1b[0m`;
    }
    if (!Array.isArray(part)) {
      this.cursor = part.row < 0 ? undefined : { row: top + part.row, column: left + part.column };
    }
  }
}

/** Writes frames to the terminal, each time only the rows that have changed. */
export class FullScreen {
  #shown?: Frame;
  #title?: string;

  constructor(private readonly io: Io) {}

  /** Has the next frame written whole. */
  invalidate(): void {
    this.#shown = this.#title = undefined;
  }

  /** `title` must be inert. */
  draw(frame: Frame, title: string): void {
    const before = this.#shown;
    const resized = before?.width !== frame.width || before.height !== frame.height;
    const changed =
      frame.rows.map((row, at) => !resized && row === before.rows[at] ? "" : `\x1b[${at + 1}H\x1b[2K${row}`)
        .join("") +
      (title === this.#title ? "" : `\x1b]2;${title}\x07`);
    const cursorOf = ({ cursor }: Frame) =>
      cursor ? `\x1b[${cursor.row + 1};${cursor.column + 1}H\x1b[?25h` : "";
    if (changed !== "" || cursorOf(frame) !== cursorOf(before!)) {
      this.io.out(atOnce(`\x1b[?25l${changed}${cursorOf(frame)}`));
    }
    [this.#shown, this.#title] = [frame, title];
  }

  bell(): void {
    this.io.out("\x07");
  }
}
