import { messageOf } from "../protocol/failure.ts";
import type { Log } from "../system/daemon_log.ts";
import { type FileWatcher, openFileWatcher } from "../system/inotify.ts";
import { entryAt } from "../system/paths.ts";
import { FloodPace } from "./flood_pace.ts";

/** How often an agent that owes an answer is looked at when no file watch tells of its output. */
const POLL_MS = 15;
/** A write shows in its file's size a moment before its event is queued. */
const EVENT_GRACE_MS = 100;

/** An agent whose folder is watched. */
export interface Watched {
  readonly dir: string;
  /** Whether output is expected from it now. */
  readonly busy: boolean;
  /** Stores new output. */
  pump(): void;
  /** Looks for its end too. */
  check(): void;
}

interface Entry {
  /** Null while it is polled instead. */
  watches: Disposable | null;
  /** The size of its output at the last audit, and whether the watch has told of any since. */
  size: number;
  reported: boolean;
}

/**
 * Wakes agents' links when they write or end. A watcher that fails, or misses a write, is logged and replaced.
 * Without one, as on macOS, whose watches tell of an append only when the file is closed, busy agents are polled.
 */
export class AgentWatch {
  readonly pace = new FloodPace();
  #entries = new Map<Watched, Entry>();
  #watcher: FileWatcher | null = null;
  #polling?: ReturnType<typeof setTimeout>;
  #lastProblem = "";

  constructor(private readonly log: Log, private readonly openWatcher = openFileWatcher) {}

  /** Watches an agent until the result is disposed. */
  add(agent: Watched): Disposable {
    const entry: Entry = { watches: this.#watch(agent), size: sizeOfOutput(agent), reported: false };
    this.#entries.set(agent, entry);
    return {
      [Symbol.dispose]: () => {
        entry.watches?.[Symbol.dispose]();
        this.#entries.delete(agent);
      },
    };
  }

  /** Says that an agent has been sent something, so that one without a watch is polled from now on. */
  expectOutput(agent: Watched): void {
    if (this.#entries.get(agent)?.watches === null) this.#polling ??= setTimeout(() => this.#poll(), POLL_MS);
  }

  /** Makes sure that the agent's watch tells of its output. Call it now and then. */
  audit(agent: Watched): void {
    const entry = this.#entries.get(agent);
    if (!entry) return;
    const size = sizeOfOutput(agent);
    const missed = entry.watches !== null && size > entry.size && !entry.reported;
    Object.assign(entry, { size, reported: false, watches: entry.watches ?? this.#watch(agent) });
    this.expectOutput(agent);
    if (!missed) return;
    const watcher = this.#watcher;
    setTimeout(() => {
      watcher?.flush();
      if (watcher === this.#watcher && this.#entries.has(agent) && !entry.reported) {
        this.#replace("it missed output");
      }
    }, EVENT_GRACE_MS);
  }

  /** Stops watching. */
  close(): void {
    clearTimeout(this.#polling);
    this.#entries.clear();
    this.#watcher?.close();
  }

  #watch(agent: Watched): Disposable | null {
    const watches = new DisposableStack();
    const onOutput = () => {
      const entry = this.#entries.get(agent);
      if (entry) entry.reported = true;
      agent.pump();
    };
    try {
      this.#watcher ??= this.openWatcher((error) => this.#replace(messageOf(error)));
      if (!this.#watcher) return null;
      watches.use(this.#watcher.watch(`${agent.dir}/out`, "modified", onOutput));
      // The daemon itself closes `in`, after each message.
      watches.use(this.#watcher.watch(agent.dir, "closed", () => agent.check(), "in"));
      return watches;
    } catch (error) {
      watches.dispose();
      const problem = messageOf(error).replace(/.*: /, "");
      if (problem !== this.#lastProblem) {
        this.log(`cannot watch an agent's output, so it is polled: ${problem}`);
      }
      this.#lastProblem = problem;
      return null;
    }
  }

  #replace(why: string): void {
    this.log(`the watch on the agents' output is dead (${why}), and is replaced`);
    this.#watcher?.close();
    this.#watcher = null;
    for (const [agent, entry] of [...this.#entries]) {
      Object.assign(entry, { watches: this.#watch(agent), size: sizeOfOutput(agent) });
      this.expectOutput(agent);
      agent.pump();
    }
  }

  #poll(): void {
    this.#polling = undefined;
    for (const [agent, { watches }] of [...this.#entries]) {
      if (watches !== null || !agent.busy) continue;
      agent.pump();
      this.expectOutput(agent);
    }
  }
}

function sizeOfOutput({ dir }: Watched): number {
  return entryAt(`${dir}/out`)?.size ?? 0;
}
