/** How long a request must be on the screen before a key can answer it, since an earlier key may be in transit. */
const SHOWN_MS = 300;
/** How long the keyboard must have been idle as well, since someone who is typing has not read the request. */
const IDLE_MS = 700;
/** A `y` that more typing follows within this time begins a word, such as "you must not". */
const ALONE_MS = 500;

/** Says when a key can answer something on the screen. Create it at the moment when that appears. */
export class Arming implements Disposable {
  /** `held`: a key has been pressed, which is the answer unless typing follows it. */
  state: "early" | "armed" | "held" = "early";
  #timer?: ReturnType<typeof setTimeout>;
  readonly #shownAt = performance.now();

  /** `lastKeyAt` is from `performance.now()`. `onArmed` is called whenever a key can answer from then on. */
  constructor(lastKeyAt: number, private readonly onArmed: () => void) {
    this.restart(lastKeyAt);
  }

  /** Waits again, after a key that was no answer. */
  restart(lastKeyAt = performance.now()): void {
    this.#enter("early", Math.max(this.#shownAt + SHOWN_MS, lastKeyAt + IDLE_MS) - performance.now(), () => {
      this.state = "armed";
      this.onArmed();
    });
  }

  /** Calls `answer` once the key that was just pressed has stood alone, unless it is restarted or stopped first. */
  hold(answer: () => void): void {
    this.#enter("held", ALONE_MS, answer);
  }

  /** Stops waiting, and leaves the state as it is. */
  [Symbol.dispose](): void {
    clearTimeout(this.#timer);
  }

  #enter(state: "early" | "held", ms: number, then: () => void): void {
    this.state = state;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(then, ms);
  }
}
