import type { Io } from "../framework/io.ts";
import { type Key, KeyDecoder } from "./keys.ts";

const ENDING_SIGNALS = ["SIGTERM", "SIGHUP", "SIGQUIT", "SIGINT"] as const;
/** With bracketed paste, a pasted line end is not Enter and a pasted "y" is not an answer. */
const PASTE_MODE = { on: "\x1b[?2004h", off: "\x1b[?2004l" };

/** What takes the keys while the terminal is held. */
export interface KeyHandler {
  /** The keys of one read. */
  keys(keys: Key[]): void;
  /** The terminal has gone, or a signal asks the program to end. */
  end(): void;
  /** The terminal has a new size, or is back after Ctrl-Z. */
  redraw?(): void;
  /** Sequences that set the screen up, and put it back. */
  modes?: { on: string; off: string };
}

/** Reads the terminal's keys. A pending read of stdin cannot be cancelled, so a command must use only one of these. */
export class Keyboard {
  #handler: KeyHandler | null = null;
  #reading = false;

  constructor(private readonly io: Io) {}

  /** Gives each key to the handler until disposed, which restores the terminal. */
  hold(handler: KeyHandler): Disposable {
    const held = new DisposableStack();
    this.#handler = handler;
    this.#setModes("on");
    held.defer(() => {
      this.#setModes("off");
      this.#handler = null;
    });
    for (const signal of ENDING_SIGNALS) held.use(this.io.onSignal(signal, () => handler.end()));
    held.use(this.io.onSignal("SIGWINCH", () => handler.redraw?.()));
    if (!this.#reading) this.#read();
    return held;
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
    const [buffer, text, decoder] = [new Uint8Array(64 << 10), new TextDecoder(), new KeyDecoder()];
    for (this.#reading = true; this.#handler;) {
      const size = await this.io.stdin.read(buffer).catch(() => null);
      if (size === null) return this.#handler?.end();
      const keys = decoder.push(text.decode(buffer.subarray(0, size), { stream: true }));
      this.#handler?.keys(keys);
      if (!keys.some(({ name }) => name === "ctrl-z") || !this.#handler) continue;
      this.#setModes("off");
      this.io.suspend();
      this.#setModes("on");
      this.#handler.redraw?.();
    }
    this.#reading = false;
  }
}
