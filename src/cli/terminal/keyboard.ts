import type { Io } from "../framework/io.ts";
import { type Key, KeyDecoder } from "./keys.ts";

const ENDING_SIGNALS = ["SIGTERM", "SIGHUP", "SIGQUIT", "SIGINT", "SIGUSR2", "SIGALRM"] as const;
/** What Deno announces just before it ends the program for an error that nothing has caught. */
const FATAL_EVENTS = ["error", "unhandledrejection"];
/** With bracketed paste, a pasted line end is not Enter and a pasted "y" is not an answer. */
const PASTE_MODE = { on: "\x1b[?2004h", off: "\x1b[?2004l" };

/** What takes the keys while the terminal is held. */
export interface KeyHandler {
  /** The keys of one read. The next read waits for the result. */
  keys(keys: Key[]): unknown;
  /** The terminal has gone, or a signal asks the program to end. */
  end(): void;
  /** The terminal has a new size, or is back from another program. */
  redraw?(): void;
  /** The terminal is about to go to another program, or back to the shell. */
  clear?(): void;
  /** Sequences that set the screen up, and put it back. */
  modes?: { on: string; off: string };
}

/** Reads the terminal's keys. A pending read of stdin cannot be cancelled, so a command must use only one of these. */
export class Keyboard {
  #handler: KeyHandler | null = null;
  #reading = false;
  #lent?: Promise<unknown>;

  constructor(private readonly io: Io) {}

  /** Whether another program has the terminal, so that nothing may be drawn. */
  get isLent(): boolean {
    return this.#lent !== undefined;
  }

  /** Gives each key to the handler until disposed, which restores the terminal. */
  hold(handler: KeyHandler): Disposable {
    const held = new DisposableStack();
    this.#handler = handler;
    this.#setModes("on");
    held.defer(() => {
      if (!this.isLent) this.#setModes("off");
      this.#handler = null;
    });
    for (const signal of ENDING_SIGNALS) {
      const isForOther = () => this.isLent && (signal === "SIGINT" || signal === "SIGQUIT");
      held.use(this.io.onSignal(signal, () => isForOther() || handler.end()));
    }
    held.use(this.io.onSignal("SIGWINCH", () => handler.redraw?.()));
    // A shell puts its own modes back when something else has stopped this job.
    held.use(this.io.onSignal("SIGCONT", () => {
      if (this.isLent) return;
      this.#setModes("on");
      handler.redraw?.();
    }));
    const restore = () => held.dispose();
    for (const event of FATAL_EVENTS) {
      addEventListener(event, restore);
      held.defer(() => removeEventListener(event, restore));
    }
    if (!this.#reading) this.#read();
    return held;
  }

  /**
   * Puts the terminal back as it was while `task` runs another program on it. Call this while a key is being
   * handled: later, a read is under way, which would take that program's first key.
   */
  lend<T>(task: () => Promise<T>): Promise<T> {
    this.#handler?.clear?.();
    this.#setModes("off");
    const done = task().finally(() => {
      this.#lent = undefined;
      if (this.#handler) this.#setModes("on");
      this.#handler?.redraw?.();
    });
    this.#lent = done.catch(() => {});
    return done;
  }

  #setModes(state: "on" | "off"): void {
    try {
      this.io.setRaw(state === "on");
      this.io.err(PASTE_MODE[state] + (this.#handler?.modes?.[state] ?? ""));
    } catch {
      // The terminal has been closed, which the read reports.
    }
  }

  async #read(): Promise<void> {
    const [buffer, text] = [new Uint8Array(64 << 10), new TextDecoder()];
    const decoder = new KeyDecoder((key) => this.#handler?.keys([key]));
    for (this.#reading = true; this.#handler; await this.#lent) {
      const size = await this.io.stdin.read(buffer).catch(() => null);
      if (size === null) return this.#handler?.end();
      const keys = decoder.push(text.decode(buffer.subarray(0, size), { stream: true }));
      if (keys.length > 0) await this.#handler?.keys(keys);
      if (!keys.some(({ name }) => name === "ctrl+z") || !this.#handler || this.isLent) continue;
      this.lend(() => Promise.resolve(this.io.suspend()));
    }
    this.#reading = false;
  }
}
