// deno-lint-ignore-file no-control-regex

/** What was typed: a character, a paste, or a key by its name. */
export type Key = { name: "text" | "paste"; text: string } | { name: KeyName; text?: undefined };

const NAMES = {
  "\r": "enter",
  "\n": "enter",
  "\x1b\r": "newline",
  "\x1b\n": "newline",
  "\x7f": "backspace",
  "\b": "backspace",
  "\x1b[3~": "delete",
  "\x01": "home",
  "\x1b[H": "home",
  "\x1b[1~": "home",
  "\x05": "end",
  "\x1b[F": "end",
  "\x1b[4~": "end",
  "\x02": "left",
  "\x1b[D": "left",
  "\x06": "right",
  "\x1b[C": "right",
  "\x10": "up",
  "\x1b[A": "up",
  "\x0e": "down",
  "\x1b[B": "down",
  "\x1bb": "word-left",
  "\x1b[1;5D": "word-left",
  "\x1bf": "word-right",
  "\x1b[1;5C": "word-right",
  "\x17": "cut-word",
  "\x1b\x7f": "cut-word",
  "\x15": "cut-start",
  "\x0b": "cut-end",
  "\x1b": "escape",
  "\x03": "ctrl-c",
  "\x04": "ctrl-d",
  "\x1a": "ctrl-z",
} as const;
type KeyName = typeof NAMES[keyof typeof NAMES] | "other";

const [PASTE_START, PASTE_END] = ["\x1b[200~", "\x1b[201~"];
const ONE_KEY = /\x1b\[[0-?]*[ -/]*[@-~]|\x1bO[A-Z]|\x1b[^[\x1b]|[^]/uy;
/** A sequence that the next read will finish. A lone Escape is a key. */
const UNFINISHED = /\x1b\[[0-?]*$/y;

/** Cuts a terminal's input into keys, however it is split across reads. */
export class KeyDecoder {
  #held = "";
  #paste: string[] | null = null;

  push(input: string): Key[] {
    const text = this.#held + input;
    const keys: Key[] = [];
    this.#held = "";
    for (let at = 0; at < text.length;) {
      if (this.#paste) {
        const end = text.indexOf(PASTE_END, at);
        const safe = end >= 0 ? end : Math.max(at, text.length - PASTE_END.length);
        this.#paste.push(text.slice(at, safe));
        if (end < 0) {
          this.#held = text.slice(safe);
          break;
        }
        keys.push({ name: "paste", text: this.#paste.join("").replace(/\r\n?/g, "\n") });
        [this.#paste, at] = [null, end + PASTE_END.length];
        continue;
      }
      ONE_KEY.lastIndex = UNFINISHED.lastIndex = at;
      if (UNFINISHED.test(text)) {
        this.#held = text.slice(at);
        break;
      }
      const [typed] = ONE_KEY.exec(text)!;
      at += typed.length;
      if (typed === PASTE_START) this.#paste = [];
      else keys.push(keyOf(typed));
    }
    return keys;
  }
}

function keyOf(typed: string): Key {
  const name = NAMES[typed.replace(/^\x1bO(?=.)/, "\x1b[") as keyof typeof NAMES];
  return name ? { name } : typed >= " " || typed === "\t" ? { name: "text", text: typed } : { name: "other" };
}
