/** Resolves after `ms`, or as soon as `signal` aborts. */
export function delay(ms: number, signal?: AbortSignal): Promise<void> {
  return new ChangeSignal().wait(ms, signal);
}

/** The promise's value, or undefined when it takes longer than `ms`. */
export async function within<T>(ms: number, promise: Promise<T>): Promise<T | undefined> {
  const stop = new AbortController();
  try {
    return await Promise.race([promise, delay(ms, stop.signal).then(() => undefined)]);
  } finally {
    stop.abort();
  }
}

/**
 * Calls `callback` after `ms`, unless disposed first. For the client's common path, where the first `setTimeout`
 * would load Node's timers and add a quarter to its time. This one is V8's own, and keeps no process alive.
 */
export function onTimeout(ms: number, callback: () => void): Disposable {
  const cell = new Int32Array(new SharedArrayBuffer(4));
  Promise.resolve(Atomics.waitAsync(cell, 0, 0, ms).value).then(() => cell[0] === 0 && callback());
  return {
    [Symbol.dispose]() {
      cell[0] = 1;
      Atomics.notify(cell, 0);
    },
  };
}

/** The pause before retry number `attempt`, from 0: doubling up to `cap`, with jitter. */
export function backoff(attempt: number, first: number, cap: number): number {
  return Math.min(cap, first * 2 ** attempt) * (0.5 + Math.random() / 2);
}

/** Wakes everyone who waits for something to change. */
export class ChangeSignal {
  #waiters = new Set<() => void>();

  /** Wakes the present waiters. */
  notify(): void {
    for (const wake of this.#waiters) wake();
  }

  /** Resolves at the next `notify`, after `ms`, or when `signal` aborts. */
  wait(ms: number, signal?: AbortSignal): Promise<void> {
    if (signal?.aborted) return Promise.resolve();
    return new Promise((resolve) => {
      const wake = () => {
        clearTimeout(timer);
        signal?.removeEventListener("abort", wake);
        this.#waiters.delete(wake);
        resolve();
      };
      const timer = setTimeout(wake, ms);
      signal?.addEventListener("abort", wake);
      this.#waiters.add(wake);
    });
  }

  /** Waits until `done` holds, for `ms` at most, and says whether it does. */
  async until(done: () => boolean, ms: number, signal?: AbortSignal): Promise<boolean> {
    const deadline = performance.now() + ms;
    while (!done()) {
      const left = deadline - performance.now();
      if (left <= 0 || signal?.aborted) return false;
      await this.wait(left, signal);
    }
    return true;
  }
}
