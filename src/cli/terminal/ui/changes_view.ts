import { stableRef } from "../../../client/follow.ts";
import { commentsAsPrompt, type LineComment, type PatchLine } from "../../../client/patch.ts";
import { type Changes, readChanges } from "../../../client/read_patch.ts";
import { Failure } from "../../../protocol/failure.ts";
import { inertLine } from "../../../system/inert_text.ts";
import { acpmux } from "../../../system/shell_words.ts";
import { wrapFailure } from "../../output/wrap_failure.ts";
import type { Chat } from "../chat/chat.ts";
import { applyChanges } from "../chat/session_menu.ts";
import { askText } from "../dialogs.ts";
import { type Key, labelOf } from "../keys.ts";
import { cut, folded, type Hint, scrolledTo } from "../layout.ts";
import { fileRow, lineRows } from "./changes_rows.ts";
import type { Area, Frame } from "./full_screen.ts";

/** A session's changes: the files at the left, and the diff of one at the right, with a cursor to comment on a line. */
export class ChangesView {
  #changes?: Changes;
  #problem?: Failure;
  /** The turn that is shown, or none for the whole session. */
  #turn?: number;
  #turns = 0;
  #comments: LineComment[] = [];
  #file = 0;
  #line = 0;
  #top = { file: 0, line: 0 };
  #loading = new AbortController();
  /** Where the diff begins on the screen, and the line on each of its rows. */
  #drawn = { left: 0, top: 0, lines: [] as number[] };

  constructor(private readonly chat: Chat, private readonly closed: () => void) {
    this.#load();
  }

  /** What it shows, for the top of the screen. */
  get title(): string {
    const scope = this.#turn === undefined ? "the whole session" : `turn ${this.#turn} of ${this.#turns}`;
    return inertLine(`Changes of ${this.chat.session.ref}: ${scope}`);
  }

  hints(): Hint[] {
    const count = this.#comments.length;
    const send: Hint[] = count > 0 ? [["s", `send ${count} comment${count > 1 ? "s" : ""}`]] : [];
    const turns: Hint[] = this.#turn === undefined ? [["t", "by turn"]] : [["[ ]", "turn"], ["t", "all"]];
    return [...send, ["c", "comment"], ["←→", "file"], ["a", "apply"], ...turns, ["↑↓", "line"], [
      "Esc",
      "back",
    ]];
  }

  /** Leaves the view. Comments that have not been sent go into the draft. */
  close(): void {
    this.#loading.abort();
    if (this.#comments.length > 0) {
      this.chat.draft.append(commentsAsPrompt(this.#comments.splice(0)));
      this.chat.display.say("Your comments are in the draft");
    }
    this.closed();
  }

  press(key: Key): void {
    const { chat, chat: { display } } = this;
    const [label, page] = [labelOf(key), Math.max(1, this.#drawn.lines.length - 1)];
    const isOnFiles = key.mouse !== undefined && key.mouse.column < this.#drawn.left;
    const row = (key.mouse?.row ?? 0) - this.#drawn.top;
    const wheel = { "wheel-up": -1, "wheel-down": 1 }[label];
    const lines = {
      up: -1,
      k: -1,
      down: 1,
      j: 1,
      pageUp: -page,
      pageDown: page,
      " ": page,
      g: -Infinity,
      G: Infinity,
    }[label];
    const files = { "left": -1, "h": -1, "shift+tab": -1, "right": 1, "l": 1, "tab": 1 }[label];
    if (files || wheel && isOnFiles) this.#showFile(this.#file + (files ?? wheel!));
    else if (lines || wheel) {
      this.#line = Math.max(0, Math.min(this.#lines.length - 1, this.#line + (lines ?? 3 * wheel!)));
    } else if (label === "click" && isOnFiles) this.#showFile(this.#top.file + row);
    else if (label === "click") this.#line = this.#drawn.lines[row] ?? this.#line;
    else if (label === "c" || label === "enter") this.#comment();
    else if (label === "s" && this.#comments.length > 0) {
      chat.send(commentsAsPrompt(this.#comments.splice(0)));
      this.close();
    } else if (label === "a") applyChanges(chat).catch(display.report);
    else if (label === "t") this.#showTurn(this.#turn === undefined ? this.#turns : undefined);
    else if (label === "[" || label === "]") {
      this.#showTurn((this.#turn ?? this.#turns + 1) + (label === "[" ? -1 : 1));
    } else if (label === "r") this.#load();
    else if (/^(escape|q|d|ctrl\+c)$/.test(label)) this.close();
  }

  draw(frame: Frame, { top, width, height }: Area): void {
    const { style } = this.chat.display;
    const changes = this.#changes;
    if (!changes?.files.length) {
      const text = this.#problem
        ? wrapFailure(this.#problem, width - 2)
        : changes
        ? "Nothing has changed."
        : "Comparing the files…";
      const lines = [...text.split("\n"), ...changes?.warnings.map(inertLine) ?? []];
      return frame.put(
        top + 1,
        1,
        lines.flatMap((line) => [...folded(line, width - 2)]).slice(0, height - 1),
      );
    }
    const left = Math.max(18, Math.min(44, Math.floor(width * 0.3)));
    const warnings = changes.warnings.slice(0, 2).map((warning) =>
      style.yellow(cut(inertLine(warning), width))
    );
    height -= warnings.length;
    this.#top.file = scrolledTo(this.#top.file, this.#file, this.#file, height);
    const commented = new Set(this.#comments.map(({ path }) => path));
    frame.put(
      top,
      0,
      changes.files.slice(this.#top.file, this.#top.file + height).map((file, at) =>
        fileRow(file, {
          width: left - 1,
          isSelected: this.#top.file + at === this.#file,
          hasComments: commented.has(file.path),
        }, style)
      ),
    );
    frame.put(top, left, Array(height).fill(style.dim("│")));
    const rows = this.#diffRows(width - left - 1, height - 1);
    this.#drawn = { left, top, lines: [this.#line, ...rows.map(({ line }) => line)] };
    frame.put(top, left + 1, [
      style.bold(cut(` ${inertLine(changes.files[this.#file]!.path)}`, width - left - 1)),
      ...rows.map(({ row }) => row),
    ]);
    frame.put(top + height, 0, warnings);
  }

  get #lines(): PatchLine[] {
    const lines = this.#changes?.lines[this.#file];
    if (lines?.length) return lines;
    const tooLarge = `The patch is too large to show all of; ${
      acpmux("diff", this.chat.session.ref)
    } prints it`;
    return [{ sign: "\\", text: lines ? "No line has changed" : tooLarge }];
  }

  #commentOn({ sign, number, text }: PatchLine): LineComment | undefined {
    const path = this.#changes?.files[this.#file]?.path;
    return this.#comments.find(({ path: other, line }) =>
      other === path && line.sign === sign && line.number === number && line.text === text
    );
  }

  /** The rows in sight, which hold the cursor's line. */
  #diffRows(width: number, height: number): { line: number; row: string }[] {
    const lines = this.#lines;
    const rowsOf = (line: number) =>
      lineRows(lines[line]!, {
        width,
        isSelected: line === this.#line,
        comment: this.#commentOn(lines[line]!)?.text,
      }, this.chat.display.style)
        .map((row) => ({ line, row }));
    let first = this.#line;
    for (
      let used = rowsOf(first).length;
      first > this.#top.line && (used += rowsOf(first - 1).length) <= height;
    ) first--;
    this.#top.line = first;
    const rows = [];
    for (let line = first; line < lines.length && rows.length < height; line++) rows.push(...rowsOf(line));
    return rows.slice(0, height);
  }

  #showFile(index: number): void {
    const file = Math.max(0, Math.min((this.#changes?.files.length ?? 0) - 1, index));
    [this.#file, this.#top.line] = [file, 0];
    this.#line = Math.max(0, this.#lines.findIndex(({ sign }) => sign === "+" || sign === "-"));
  }

  #showTurn(turn: number | undefined): void {
    if (this.#turns === 0) return this.chat.display.say("It has had no turn yet");
    this.#turn = turn === undefined ? undefined : Math.max(1, Math.min(this.#turns, turn));
    this.#load();
  }

  async #comment(): Promise<void> {
    const [file, line] = [this.#changes?.files[this.#file], this.#lines[this.#line]];
    if (!file || !line) return;
    const earlier = this.#commentOn(line);
    const title = inertLine(`Comment on ${file.path}${line.number === undefined ? "" : `:${line.number}`}`);
    const text = await askText(this.chat.display, title, earlier?.text, [
      this.chat.display.style.dim(inertLine(line.text.slice(0, 500))),
    ]);
    if (text === undefined) return;
    this.#comments = this.#comments.filter((comment) => comment !== earlier);
    if (text.trim() !== "") this.#comments.push({ path: file.path, line, text });
  }

  async #load(): Promise<void> {
    const { display, session } = this.chat;
    const [{ call }, ref] = [display.context.daemon, stableRef(session)];
    this.#loading.abort();
    const { signal } = this.#loading = new AbortController();
    this.#changes = this.#problem = undefined;
    try {
      this.#turns = (await call("info", { session: ref }, signal)).turns ?? 0;
      this.#changes = await readChanges(call, ref, this.#turn, signal);
      this.#showFile(0);
    } catch (error) {
      if (!signal.aborted) this.#problem = Failure.from(error);
    }
    display.redraw();
  }
}
