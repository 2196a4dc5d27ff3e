import { Failure } from "../../protocol/failure.ts";
import type { RetryOptions } from "../../client/retry.ts";
import { onTimeout } from "../../system/waiting.ts";
import type { Context } from "./context.ts";
import { parseDuration } from "./values.ts";

/** The longest delay that a timer takes. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** Ends a command's waiting at its `--timeout` or at Ctrl-C. */
export class Deadline implements Disposable {
  /** Aborts with a `cli.timeout` or `cli.interrupted` failure. */
  readonly signal: AbortSignal;
  /** Does what Ctrl-C does, for when the terminal gives that as a key. */
  readonly interrupt: () => void;
  #timer?: Disposable;
  #interrupts: Disposable;

  constructor(private readonly context: Context, timeout?: string) {
    const controller = new AbortController();
    this.signal = controller.signal;
    if (timeout !== undefined) {
      const ms = parseDuration("--timeout", timeout);
      const late = () => controller.abort(new Failure("cli.timeout", `gave up after ${ms / 1000} s`));
      this.#timer = onTimeout(Math.min(ms, MAX_TIMER_MS), late);
    }
    this.interrupt = () => controller.abort(new Failure("cli.interrupted", "stopped waiting"));
    this.#interrupts = context.io.onSignal("SIGINT", this.interrupt);
  }

  /** Waits out outages until the deadline, saying so. */
  get retry(): RetryOptions {
    return { signal: this.signal, onOutage: this.context.onOutage };
  }

  /** The work's result, unless the deadline comes first. For work that cannot take the signal everywhere. */
  race<T>(work: Promise<T>): Promise<T> {
    const { signal } = this;
    return new Promise((resolve, reject) => {
      work.then(resolve, reject);
      if (signal.aborted) reject(signal.reason);
      signal.addEventListener("abort", () => reject(signal.reason));
    });
  }

  [Symbol.dispose](): void {
    this.#timer?.[Symbol.dispose]();
    this.#interrupts[Symbol.dispose]();
  }
}
