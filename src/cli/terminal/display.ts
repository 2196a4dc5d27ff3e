import type { RetryOptions } from "../../client/retry.ts";
import { Failure } from "../../protocol/failure.ts";
import { delay } from "../../system/waiting.ts";
import type { Context } from "../framework/context.ts";
import { type Style, styleOf } from "../output/style.ts";
import { wrapFailure } from "../output/wrap_failure.ts";
import { Keyboard, type KeyHandler } from "./keyboard.ts";
import type { Key } from "./keys.ts";
import type { Hint, Layout } from "./layout.ts";

/** The least time between two frames that no key has caused. */
const FRAME_MS = 25;
/** Has the terminal say when its window gains or loses the focus. */
const FOCUS_REPORTS = { on: "\x1b[?1004h", off: "\x1b[?1004l" };

/** Something that takes every key until it is closed. */
export interface Dialog {
  title: string;
  /** Undefined while there is nothing to show yet. */
  layout(width: number, height: number): Layout | undefined;
  hints(): Hint[];
  press(key: Key): void;
  /** Whether the key is to be kept for when this dialog has closed. It is dropped if another dialog follows. */
  defers?(key: Key): boolean;
}

/** What `attach` and `ui` each do in their own way. */
export interface Surface extends Pick<KeyHandler, "modes" | "clear"> {
  draw(): void;
  /** Takes a key that no dialog has. */
  press(key: Key): void;
  /** Shows a message, as inert lines. */
  say(lines: string[]): void;
  /** A dialog has come in front, so that no key may answer a request that is behind it. */
  covered(): void;
  /** What was drawn can no longer be trusted to be on the terminal. */
  invalidate?(): void;
}

/** The terminal of an interactive screen: its keys, its frames, its messages and its dialog. */
export class Display {
  readonly style: Style;
  readonly keyboard: Keyboard;
  readonly #leaving = new AbortController();
  dialog?: Dialog;
  /** From `performance.now()`. */
  lastKeyAt = performance.now();
  /** False while the terminal says that its window is in the background. */
  isWatched = true;
  #deferred: Key[] = [];
  #outages = 0;
  #drawnAt = -Infinity;
  #frame?: ReturnType<typeof setTimeout>;

  constructor(readonly context: Context, public surface: Surface) {
    this.style = styleOf(context.io, "stdout");
    this.keyboard = new Keyboard(context.io);
  }

  /** Aborts when the person leaves, or a signal ends the program. */
  get signal(): AbortSignal {
    return this.#leaving.signal;
  }

  /** Whether some call is waiting for the daemon or a host to come back. */
  get isReconnecting(): boolean {
    return this.#outages > 0;
  }

  leave(): void {
    this.#leaving.abort();
  }

  /** Holds the terminal while `work` runs. An error after leaving is only that work being given up. */
  async run(work: () => Promise<void>): Promise<void> {
    const { modes = { on: "", off: "" } } = this.surface;
    const held = this.keyboard.hold({
      modes: { on: modes.on + FOCUS_REPORTS.on, off: FOCUS_REPORTS.off + modes.off },
      keys: (keys) => this.press(keys),
      end: () => this.leave(),
      clear: () => this.surface.clear?.(),
      redraw: () => {
        this.surface.invalidate?.();
        this.drawNow();
      },
    });
    const restoreMessages = this.context.redirectMessages((text) => this.say(text));
    try {
      await work();
    } catch (error) {
      if (!this.signal.aborted) throw error;
    } finally {
      this.leave();
      clearTimeout(this.#frame);
      held[Symbol.dispose]();
      restoreMessages();
    }
  }

  /** Draws soon, once for any number of calls. */
  readonly redraw = (): void => {
    if (this.signal.aborted) return;
    this.#frame ??= setTimeout(
      () => this.drawNow(),
      Math.max(0, this.#drawnAt + FRAME_MS - performance.now()),
    );
  };

  drawNow(): void {
    clearTimeout(this.#frame);
    this.#frame = undefined;
    if (this.signal.aborted || this.keyboard.isLent) return;
    this.surface.draw();
    this.#drawnAt = performance.now();
  }

  /** Shows inert text as a message. After leaving, it goes to stderr. */
  say(text: string): void {
    if (this.signal.aborted) return this.context.io.err(`${text.trimEnd()}\n`);
    this.surface.say(text.trimEnd().split("\n"));
    this.redraw();
  }

  /** Shows a failure as a message. `consequence` is one more sentence. */
  readonly report = (error: unknown, consequence?: string): void => {
    this.say(wrapFailure(Failure.from(error), this.context.io.size().columns - 1, consequence));
  };

  /** Waits out an outage, and shows it meanwhile. */
  retry(signal?: AbortSignal): RetryOptions {
    const count = (change: number) => {
      this.#outages += change;
      this.redraw();
    };
    return {
      signal,
      onOutage: () => {
        count(1);
        return { [Symbol.dispose]: () => count(-1) };
      },
    };
  }

  /** Shows the dialog that `make` gives until that calls `close`. The one that it covers then comes back. */
  open<T>(make: (close: (result: T) => void) => Dialog): Promise<T> {
    const [covered, { promise, resolve }] = [this.dialog, Promise.withResolvers<T>()];
    const dialog = this.dialog = make((result) => {
      if (this.dialog === dialog) this.dialog = covered;
      this.redraw();
      resolve(result);
      if (this.#deferred.length > 0) setTimeout(() => this.press([]));
    });
    if (!dialog.defers) this.#deferred = [];
    this.surface.covered();
    this.redraw();
    return promise;
  }

  /** Hands keys to the dialog or the surface, and draws. */
  async press(keys: Key[]): Promise<void> {
    for (const key of [...this.#deferred.splice(0), ...keys]) {
      if (this.signal.aborted || this.keyboard.isLent) return;
      if (key.name === "focus" || key.name === "blur") {
        this.isWatched = key.name === "focus";
        continue;
      }
      if (key.name === "mouse") continue;
      [this.lastKeyAt, this.isWatched] = [performance.now(), true];
      const { dialog } = this;
      if (dialog?.defers?.(key)) this.#deferred.push(key);
      else if (dialog) dialog.press(key);
      else this.surface.press(key);
      // What follows from a dialog, such as another one, comes before the next key.
      if (dialog && dialog !== this.dialog) await delay(0);
    }
    this.drawNow();
  }
}
