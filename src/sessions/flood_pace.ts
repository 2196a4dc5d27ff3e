import { delay } from "../system/waiting.ts";

/** For this long after a message to one agent, the others' floods give way. */
const GIVE_WAY_MS = 1000;
/** A flood that gives way pauses this many times as long as its burst took to store. */
const PAUSE_FACTOR = 4;
const MAX_PAUSE_MS = 50;

/**
 * Spaces the bursts of an agent that writes faster than the daemon stores: not at all while it is alone, and widely
 * while another agent is being talked to. What has not been read waits in the agent's file.
 */
export class FloodPace {
  #latest = { agent: "", at: -Infinity };

  /** Says that this agent has been sent a message. */
  noteMessageTo(agent: string): void {
    this.#latest = { agent, at: performance.now() };
  }

  /** Call it before storing a burst that has more behind it, and its result afterwards, to wait for the next. */
  beginBurst(agent: string): () => Promise<void> {
    const began = performance.now();
    if (this.#latest.agent !== agent && began - this.#latest.at < GIVE_WAY_MS) {
      return () => delay(Math.min(MAX_PAUSE_MS, PAUSE_FACTOR * (performance.now() - began)));
    }
    // A timer, because between immediates Deno looks at its sockets only about every sixtieth time. It takes 2 ms,
    // which pass while the burst is stored.
    const due = delay(0);
    return () => due;
  }
}
