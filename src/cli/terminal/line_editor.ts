import { inert } from "../../system/inert_text.ts";
import { cellsOf, graphemeAt, graphemes } from "../output/text_width.ts";
import type { Key } from "./keys.ts";

/** Only this much on either side of the cursor is laid out, so that typing stays quick after a huge paste. */
const WINDOW = 4000;

/** The editor for a prompt, with a history of earlier prompts. */
export class LineEditor {
  #before = "";
  #after = "";
  #history: string[] = [];
  /** The history entry that is being shown, and the draft to return to. */
  #recalled: { index: number; draft: string } | null = null;

  get text(): string {
    return this.#before + this.#after;
  }

  set text(text: string) {
    [this.#before, this.#after, this.#recalled] = [text, "", null];
  }

  /** Adds a prompt to the history. */
  remember(text: string): void {
    if (text !== this.#history.at(-1)) this.#history.push(text);
  }

  /** Applies an editing key. Others do nothing. */
  press(key: Key): void {
    const [before, after] = [this.#before, this.#after];
    const back = (pattern: RegExp) => pattern.exec(before.slice(-WINDOW))?.[0].length ?? 0;
    const ahead = (pattern: RegExp) => pattern.exec(after)?.[0].length ?? 0;
    const lineBack = () => before.length - before.lastIndexOf("\n") - 1;
    const charBack = () => graphemeAt(before, before.length - 1).length;
    const charAhead = () => graphemeAt(after.slice(0, WINDOW), 0).length;
    const wordBack = () => back(/(?<!\S)\S*\s*$/);
    switch (key.name) {
      case "text":
      case "paste":
        return void (this.#before += key.text);
      case "newline":
        return void (this.#before += "\n");
      case "left":
        return this.#move(-charBack());
      case "right":
        return this.#move(charAhead());
      case "word-left":
        return this.#move(-wordBack());
      case "word-right":
        return this.#move(ahead(/^\s*\S*/));
      case "home":
        return this.#move(-lineBack());
      case "end":
        return this.#move(ahead(/^[^\n]*/));
      case "backspace":
        return this.#cut(charBack(), 0);
      case "delete":
        return this.#cut(0, charAhead());
      case "cut-word":
        return this.#cut(wordBack(), 0);
      case "cut-start":
        return this.#cut(before.length, 0);
      case "cut-end":
        return this.#cut(0, after.length);
      case "up":
        return before.includes("\n") && !this.#recalled ? this.#move(-lineBack() - 1) : this.#recall(-1);
      case "down":
        return after.includes("\n") && !this.#recalled
          ? this.#move(ahead(/^[^\n]*\n[^\n]*/))
          : this.#recall(1);
    }
  }

  /** The rows to show, at most `height` of `width` cells, and where in them the cursor is. */
  layout(width: number, height: number): { rows: string[]; row: number; column: number } {
    const rows = [""];
    let used = 0;
    const add = (text: string) => {
      for (const char of graphemes(inert(text.toWellFormed()).replaceAll("\t", "  "))) {
        const cells = char === "\n" ? 0 : cellsOf(char);
        if (char === "\n" || used + cells > width) [rows[rows.length], used] = ["", 0];
        if (char !== "\n") rows[rows.length - 1] += char;
        used += cells;
      }
    };
    add(this.#before.slice(-WINDOW));
    const [row, column] = [rows.length - 1, used];
    add(this.#after.slice(0, WINDOW));
    const top = Math.max(0, row - height + 1);
    return { rows: rows.slice(top, top + height), row: row - top, column };
  }

  #move(by: number): void {
    const [text, at] = [this.text, this.#before.length + by];
    [this.#before, this.#after] = [text.slice(0, at), text.slice(at)];
  }

  #cut(back: number, ahead: number): void {
    [this.#before, this.#after] = [
      this.#before.slice(0, this.#before.length - back),
      this.#after.slice(ahead),
    ];
  }

  #recall(step: number): void {
    const { index: from, draft } = this.#recalled ?? { index: this.#history.length, draft: this.text };
    const index = from + step;
    if (index < 0 || index > this.#history.length) return;
    this.text = this.#history[index] ?? draft;
    if (index < this.#history.length) this.#recalled = { index, draft };
  }
}
