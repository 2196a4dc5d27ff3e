import type { Key } from "./keys.ts";

/** A request is on the screen this long before a key can answer it: a key may still be on its way. */
const SHOWN_MS = 300;
/** And the keyboard has been still this long: someone who is typing has not read it. */
const STILL_MS = 700;

/** The words that say how to answer. */
export const ANSWER_KEYS = "[y] allow  [n] deny";

/** Decides when a key counts as the answer to the request on the screen. A key typed before it appeared never does. */
export class Question implements Disposable {
  /** Whether the next `y` or `n` answers it. */
  armed = false;
  #timer?: ReturnType<typeof setTimeout>;
  readonly #shownAt = performance.now();

  /** Make it when the request appears. `lastKeyAt` is from `performance.now()`. */
  constructor(readonly id: string, lastKeyAt: number, private readonly onArmed: () => void) {
    this.#armAfter(lastKeyAt);
  }

  /** The answer that these keys give, if any. An answer is one key alone; anything else is typing. */
  press(keys: Key[]): "allow" | "deny" | undefined {
    const [key, ...rest] = keys;
    const alone = key?.name === "text" && rest.every(({ name }) => name === "enter");
    const letter = this.armed && alone ? key.text.toLowerCase() : "";
    this.armed = false;
    this.#armAfter(performance.now());
    return letter === "y" ? "allow" : letter === "n" ? "deny" : undefined;
  }

  [Symbol.dispose](): void {
    clearTimeout(this.#timer);
  }

  #armAfter(lastKeyAt: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.armed = true;
      this.onArmed();
    }, Math.max(this.#shownAt + SHOWN_MS, lastKeyAt + STILL_MS) - performance.now());
  }
}
