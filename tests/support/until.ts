/**
 * Waiting with a deadline.
 *
 *     const session = await until(async () => (await laptop.json(["ls"])).sessions[0]);
 *     await within(child.status, () => "the child to end");
 */

/** How long anything may take, in ms. It only matters when a test fails, so it allows for a busy machine. */
export const DEADLINE = Number(Deno.env.get("DEADLINE_MS") ?? 30_000);

/** Polls until `check` gives something truthy, and returns that. A throw counts as "not yet". */
export async function until(check, deadline = DEADLINE) {
  const end = Date.now() + deadline;
  for (let pause = 5;; pause = Math.min(pause * 2, 100)) {
    let cause;
    try {
      const value = await check();
      if (value) return value;
    } catch (error) {
      cause = error;
    }
    if (Date.now() > end) throw new Error(`Waited ${deadline} ms for ${check}`, { cause });
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

/** Awaits `promise`, or throws at the deadline with what `describe` says was awaited. */
export function within(promise, describe, deadline = DEADLINE) {
  const { promise: late, reject } = Promise.withResolvers();
  const timer = setTimeout(() => reject(new Error(`Waited ${deadline} ms for ${describe()}`)), deadline);
  return Promise.race([promise, late]).finally(() => clearTimeout(timer));
}

/** Something that grows, such as output, and can be awaited without polling. */
export class Feed {
  #change = Promise.withResolvers();
  ended = false;

  changed() {
    this.#change.resolve();
    this.#change = Promise.withResolvers();
  }

  end() {
    this.ended = true;
    this.changed();
  }

  /** The first truthy result of `find`, tried after each change. Throws if the feed ends without one. */
  first(find, describe, deadline) {
    const search = async () => {
      for (;; await this.#change.promise) {
        const found = find();
        if (found) return found;
        if (this.ended) throw new Error(`It ended before ${describe()}`);
      }
    };
    return within(search(), describe, deadline);
  }
}
