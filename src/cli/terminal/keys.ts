// deno-lint-ignore-file no-control-regex
import { parseKey } from "@earendil-works/pi-tui/dist/keys.js";
import { StdinBuffer } from "@earendil-works/pi-tui/dist/stdin-buffer.js";

/** Something that the terminal has reported. */
export interface Key {
  /**
   * `text` for a character, `paste`, `click`, `wheel-up`, `wheel-down`, `focus`, `blur`, or a key's name as pi-tui
   * gives it, such as `enter` or `ctrl+c`.
   */
  name: string;
  /** The character, or the pasted text. */
  text?: string;
  /** The sequence as it came. */
  data: string;
  /** Where the mouse is, from 0. */
  mouse?: { column: number; row: number };
}

const MOUSE = /^\x1b\[<(\d+);(\d+);(\d+)([Mm])$/;
const BUTTONS: Record<string, string> = { 0: "click", 64: "wheel-up", 65: "wheel-down" };
const OWN_NAMES = new Map([
  ["\x1b[I", "focus"],
  ["\x1b[O", "blur"],
  ["\x1b\x1b", "escape"],
  ["\x1b\n", "alt+enter"],
]);

/** Home and End as tmux, screen and the Linux console send them, which pi-tui does not know. */
const ALIASES = new Map([["\x1b[1~", "\x1b[H"], ["\x1b[4~", "\x1b[F"]]);

/** What a table of keys calls this one: the character itself, or its name. A paste is never a key. */
export function labelOf({ name, text = "" }: Key): string {
  return name === "text" ? text : name;
}

/** Cuts a terminal's input into keys, however it is split across reads. */
export class KeyDecoder {
  readonly #buffer = new StdinBuffer();
  /** The keys of the read that is being decoded. */
  #keys?: Key[];
  #highSurrogate = "";

  /** `late` gets a key that is known only once nothing has followed it, as Escape is. */
  constructor(late: (key: Key) => void) {
    const add = (key: Key) => this.#keys ? this.#keys.push(key) : late(key);
    this.#buffer.on("paste", (data) => add({ name: "paste", text: data.replace(/\r\n?/g, "\n"), data }));
    // pi-tui gives the two halves of an emoji one by one.
    this.#buffer.on("data", (part) => {
      const data = this.#highSurrogate + part;
      this.#highSurrogate = /^[\ud800-\udbff]$/.test(data) ? data : "";
      if (data !== "" && !this.#highSurrogate) add(keyOf(ALIASES.get(data) ?? data));
    });
  }

  push(input: string): Key[] {
    const keys = this.#keys = [];
    this.#buffer.process(input);
    this.#keys = undefined;
    return keys;
  }
}

function keyOf(data: string): Key {
  if (/^[^\x00-\x1f\x7f]+$/.test(data)) return { name: "text", text: data, data };
  const [, button = "", column, row, action] = MOUSE.exec(data) ?? [];
  if (!action) return { name: OWN_NAMES.get(data) ?? parseKey(data) ?? "other", data };
  const name = action === "M" && BUTTONS[button] || "mouse";
  return { name, data, mouse: { column: Number(column) - 1, row: Number(row) - 1 } };
}
