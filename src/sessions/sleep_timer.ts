import { durationMs } from "../system/duration.ts";
import { TaskQueue } from "../system/task_queue.ts";
import { delay } from "../system/waiting.ts";
import type { SessionContext } from "./daemon_context.ts";
import type { StoredSession } from "./stored_session.ts";

/** An agent that could not sleep is looked at again after this long, or after `sleepAfter` if that is shorter. */
const RETRY_MS = 60_000;
/** Falling asleep scans the process table, so agents that are due together begin this far apart. */
const SPACING_MS = 200;
const turns = new TaskQueue();

/** Says when a session has been idle for `sleepAfter`. */
export class SleepTimer {
  #triedAt = -Infinity;
  #queued = false;

  /** `isActive` says whether the session waits for something. */
  constructor(
    private readonly session: Pick<StoredSession, "state">,
    private readonly daemon: Pick<SessionContext, "config">,
    private readonly isActive: () => boolean,
  ) {}

  /** Whether the agent is to be put to sleep now. When it is due, the answer waits for its turn among the others. */
  async isDue(): Promise<boolean> {
    if (this.#queued || !this.#hasRunOut()) return false;
    this.#queued = true;
    await turns.run(() => delay(SPACING_MS));
    this.#queued = false;
    if (!this.#hasRunOut()) return false;
    this.#triedAt = performance.now();
    return true;
  }

  #hasRunOut(): boolean {
    const { life, updatedAt } = this.session.state;
    const after = durationMs(this.daemon.config.current.sleepAfter) ?? Infinity;
    return life.phase === "idle" && !this.isActive() && Date.now() - Date.parse(updatedAt) >= after &&
      performance.now() - this.#triedAt >= Math.min(after, RETRY_MS);
  }
}
