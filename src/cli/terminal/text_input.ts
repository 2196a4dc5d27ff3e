// deno-lint-ignore-file no-control-regex
import type { AutocompleteProvider } from "@earendil-works/pi-tui/dist/autocomplete.js";
import { Editor } from "@earendil-works/pi-tui/dist/components/editor.js";
import { CURSOR_MARKER, type TUI } from "@earendil-works/pi-tui/dist/tui.js";
import { NO_STYLE, type Style } from "../output/style.ts";
import type { Key } from "./keys.ts";
import { cropped, type Layout, rowWidth } from "./layout.ts";

/** A text that is put into the editor is folded like a paste beyond this length, so that typing stays quick. */
const MAX_UNFOLDED = 20_000;
/** pi-tui folds a paste that has more lines or characters than this. */
const SMALL_PASTE = { lines: 10, length: 1000 };
const MAX_HISTORY = 200;
const BORDER = "\0";
const OWN_MARKERS = /\x1b_pi:[^\x07]*\x07/g;

/** pi-tui turns tabs into spaces and drops other controls, so it is given Unicode's noncharacters in their place. */
const shift = (by: number) => (char: string) => String.fromCharCode(char.charCodeAt(0) + by);
const STAND_INS = /[\ufdd0-\ufdef]/g;
const hidden = (text: string) => text.replace(/[\x00-\x09\x0b-\x1f]/g, shift(0xfdd0));
const restored = (text: string) => text.replace(STAND_INS, shift(-0xfdd0));
const pictured = (row: string) =>
  row.replaceAll("\ufdd9", "→").replace(STAND_INS, shift(0x2400 - 0xfdd0))
    .replace(/[\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, "\ufffd");

/** pi-tui's editor, with marks in place of its frame. */
class BareEditor extends Editor {
  protected override renderTopBorder(): string {
    return BORDER;
  }

  protected override renderBottomBorder(): string {
    return BORDER;
  }
}

/** Where the completions of a `TextInput` come from, and how they are shown. */
export interface Completing {
  provider: AutocompleteProvider;
  style: Style;
  redraw(): void;
}

/** A place to type, with undo, folded pastes and a history. It keeps every character that it is given. */
export class TextInput {
  readonly #editor: BareEditor;
  readonly #terminal = { rows: 24 };
  #width = 80;
  #history: string[] = [];
  /** The history entry that is being shown, and the draft to return to. */
  #recalled: { index: number; draft: string } | null = null;

  constructor(text = "", completing?: Completing) {
    const { cyan, dim } = completing?.style ?? NO_STYLE;
    // These are all that the editor uses of a screen.
    const screen = { terminal: this.#terminal, requestRender: () => completing?.redraw() } as TUI;
    const selectList = {
      selectedPrefix: cyan,
      selectedText: cyan,
      description: dim,
      scrollInfo: dim,
      noMatch: dim,
    };
    this.#editor = new BareEditor(screen, { borderColor: String, selectList });
    [this.#editor.focused, this.#editor.disableSubmit] = [true, true];
    if (completing) this.#editor.setAutocompleteProvider(completing.provider);
    this.text = text;
  }

  get text(): string {
    return restored(this.#editor.getExpandedText());
  }

  set text(text: string) {
    this.#recalled = null;
    this.#editor.setText(text.length > MAX_UNFOLDED ? "" : hidden(text));
    if (text.length > MAX_UNFOLDED) this.insert(text);
  }

  /** The text, or while an earlier one is being looked at, the draft that it stands in front of. */
  get ownText(): string {
    return this.#recalled?.draft ?? this.text;
  }

  get isEmpty(): boolean {
    return this.#editor.getText() === "";
  }

  /** Whether a list of completions is open, which then takes the arrows, Tab and Escape. */
  get isCompleting(): boolean {
    return this.#editor.isShowingAutocomplete();
  }

  /** Adds a text to the history. */
  remember(text: string): void {
    if (this.#recalled) return;
    this.#history = [...this.#history.filter((earlier) => earlier !== text).slice(-MAX_HISTORY), text];
  }

  /** Puts a text in at the cursor, folded if it is large. */
  insert(text: string): void {
    const small = text.length <= SMALL_PASTE.length && text.split("\n").length <= SMALL_PASTE.lines;
    if (small) this.#editor.insertTextAtCursor(hidden(text));
    else this.#editor.handleInput(`\x1b[200~${hidden(text)}\x1b[201~`);
  }

  /** Applies an editing key. Others do nothing. */
  press({ name, text = "", data }: Key): void {
    const step = this.isCompleting ? 0 : { "up": -1, "ctrl+p": -1, "down": 1, "ctrl+n": 1 }[name];
    if (step && this.#recalled || step === -1 && this.#history.length > 0 && this.#isOnFirstRow()) {
      return this.#recall(step);
    }
    const displaced = this.#recalled?.draft;
    this.#recalled = null;
    if (displaced) this.remember(displaced);
    if (name === "paste") this.insert(text);
    else if (name === "tab" && !this.isCompleting) this.insert("\t");
    else if (name === "alt+enter") this.#editor.handleInput("\x1b\r");
    else if (step) this.#editor.handleInput(step < 0 ? "\x1b[A" : "\x1b[B");
    else if (name !== "enter") this.#editor.handleInput(data);
  }

  /** Takes the highlighted completion, and says whether that has added more than a space. */
  complete(): boolean {
    const before = this.#editor.getText().trimEnd();
    if (this.isCompleting) this.#editor.handleInput("\t");
    return this.#editor.getText().trimEnd() !== before;
  }

  /** At most `height` rows of the text, and under them any completions. */
  layout(width: number, height: number): Layout {
    // The editor takes three tenths of its terminal.
    [this.#width, this.#terminal.rows] = [width, Math.ceil(height / 0.3)];
    const all = this.#editor.render(Math.max(3, width));
    const lines = all.slice(1, all.lastIndexOf(BORDER));
    const row = Math.max(0, lines.findIndex((line) => line.includes(CURSOR_MARKER)));
    const shown = (line: string) => pictured(line.replace(OWN_MARKERS, ""));
    const column = rowWidth(shown(lines[row]!.split(CURSOR_MARKER)[0]!));
    const text = cropped({ rows: lines.map((line) => shown(line).trimEnd()), row, column }, height);
    return { ...text, rows: [...text.rows, ...all.slice(lines.length + 2).map((line) => line.trimEnd())] };
  }

  #isOnFirstRow(): boolean {
    return this.#editor.getCursor().line === 0 && this.layout(this.#width, Infinity).row === 0;
  }

  #recall(step: number): void {
    const { index: from, draft } = this.#recalled ?? { index: this.#history.length, draft: this.text };
    const index = from + step;
    if (index < 0) return;
    this.text = this.#history[index] ?? draft;
    if (index < this.#history.length) this.#recalled = { index, draft };
  }
}
