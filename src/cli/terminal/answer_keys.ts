import type { PermissionRequest } from "../../transcript/items.ts";
import type { Key } from "./keys.ts";

/** How long a request must be on the screen before a key can answer it, since an earlier key may be in transit. */
const SHOWN_MS = 300;
/** How long the keyboard must have been idle as well, since someone who is typing has not read the request. */
const IDLE_MS = 700;
/** A `y` that more typing follows within this time begins a word, such as "you must not". */
const ALONE_MS = 500;

/** How long from now a key can answer something that has appeared. Both times are from `performance.now()`. */
export function armingDelay(shownAt: number, lastKeyAt: number): number {
  return Math.max(shownAt + SHOWN_MS, lastKeyAt + IDLE_MS) - performance.now();
}

/** The option that `y` has to name, when the agent offers "always" and no way to allow once. */
function alwaysOption({ options }: PermissionRequest): string | undefined {
  const offered = (wanted: string) => options.find(({ kind }) => kind === wanted);
  return offered("allow_once") ? undefined : offered("allow_always")?.optionId;
}

const DECISIONS = new Map<string | undefined, "allow" | "deny">([["y", "allow"], ["n", "deny"]]);

/** The callbacks of `AnswerKeys`. */
export interface AnswerKeysListener {
  /** Called when a key can answer from now on. */
  armed(): void;
  /** `choice` has the parameters that make the call answer exactly this request. */
  answered(decision: "allow" | "deny", choice: { id: string; optionId?: string }): void;
}

/** Decides when a key is the answer to the request on the screen: only one that stands alone, after it has appeared. */
export class AnswerKeys implements Disposable {
  /** Whether the next `y` or `n` can answer it. */
  armed = false;
  /** The key that is the answer unless typing follows it. */
  #held?: Key;
  #timer?: ReturnType<typeof setTimeout>;
  readonly #shownAt = performance.now();

  /** Create this at the moment when the request appears. `lastKeyAt` is from `performance.now()`. */
  constructor(
    readonly request: PermissionRequest,
    lastKeyAt: number,
    private readonly listener: AnswerKeysListener,
  ) {
    this.#armAfter(lastKeyAt);
  }

  /** The words that say how to answer. */
  get keys(): string {
    return `[y] allow${
      alwaysOption(this.request) === undefined ? "" : " ALWAYS, not just this once"
    }  [n] deny`;
  }

  /** Takes the keys of one read, and returns those that are typing rather than an answer. */
  press(keys: Key[]): Key[] {
    return keys.flatMap((key) => {
      const held = this.#held;
      if (held && (key.name === "enter" || key.name === "ctrl-d")) {
        this.#answer();
        return key.name === "enter" ? [] : [key];
      }
      if (!held && this.armed && key.name === "text" && DECISIONS.has(key.text.toLowerCase())) {
        this.#held = key;
        this.#after(ALONE_MS, () => this.#answer());
        return [];
      }
      this.#armAfter(performance.now());
      return held ? [held, key] : [key];
    });
  }

  [Symbol.dispose](): void {
    clearTimeout(this.#timer);
  }

  #answer(): void {
    const decision = DECISIONS.get(this.#held?.text?.toLowerCase())!;
    // The daemon may refuse the answer, and then the question stands.
    this.#armAfter(performance.now());
    const optionId = decision === "allow" ? alwaysOption(this.request) : undefined;
    this.listener.answered(decision, { id: this.request.id, optionId });
  }

  #armAfter(lastKeyAt: number): void {
    [this.armed, this.#held] = [false, undefined];
    this.#after(armingDelay(this.#shownAt, lastKeyAt), () => {
      this.armed = true;
      this.listener.armed();
    });
  }

  #after(ms: number, then: () => void): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(then, ms);
  }
}
