import { agentFailure, type AgentMessage, parseAgentLine } from "../agents/agent_messages.ts";
import type { KeeperFolder } from "../agents/keeper.ts";
import type { AgentCalls } from "../agents/settings.ts";
import { failedWith, Failure, messageOf } from "../protocol/failure.ts";
import { MAX_MESSAGE_BYTES } from "../protocol/limits.ts";
import { exceeds } from "../protocol/rpc.ts";
import type { Log } from "../system/daemon_log.ts";
import { LineTooLong } from "../system/line_splitter.ts";
import { bootId, identify, isAlive, type ProcessId } from "../system/processes.ts";
import { aheadOfDatabase, EXIT_GRACE_MS, findEnding, processFailure } from "./agent_ending.ts";
import type { AgentWatch, Watched } from "./agent_watch.ts";
import { confirmUpTo, type Outgoing, unconfirmed } from "../store/outbox.ts";
import type { Change } from "./change.ts";
import { readyAgent, runOf, turnOf } from "./life.ts";
import { RulesNotLoaded } from "./session_rules.ts";
import type { StoredSession } from "./stored_session.ts";

/** Who hears from the agent. */
export interface AgentListener {
  /** Called inside the change that also stores how far the output has been read. */
  message(change: Change, message: AgentMessage): void;
  /** Called once the process has ended and all its output is stored. It must close the connection. */
  ended(failure: Failure): void;
}

/** How long an agent gets for a call other than a prompt. */
const SETUP_TIMEOUT_MS = 30_000;
/** Loading replays a conversation, which may be long. */
const LOAD_TIMEOUT_MS = 120_000;
/** Read output is given back to the disk in steps of this size. */
const RELEASE_BYTES = 8 << 20;
/** Lines that are not JSON-RPC, logged from one burst. */
const LOGGED_JUNK_LINES = 20;

/** Carries messages between a stored session and its kept agent, each exactly once in both directions. */
export class AgentConnection implements AgentCalls, Watched {
  /** Why its output is not being stored, while it is not. */
  stalled: string | null = null;
  #calls = new Map<number, PromiseWithResolvers<unknown>>();
  #ending: Failure | null = null;
  #goneSince: number | null = null;
  #released = 0;
  #scheduled = false;
  #closed = false;
  readonly #watched: Disposable;

  /** Takes over a keeper's folder, and sends again what the agent may not have had. */
  constructor(
    private readonly session: StoredSession,
    readonly folder: KeeperFolder,
    private readonly listener: AgentListener,
    private readonly watch: AgentWatch,
    private readonly log: Log,
  ) {
    const messages = unconfirmed(session.db, session.key);
    this.#watched = watch.add(this);
    for (const { n, message } of messages) folder.post(n, message);
  }

  get dir(): string {
    return this.folder.dir;
  }

  get busy(): boolean {
    const { life } = this.session;
    return this.#calls.size > 0 || turnOf(life) !== null && !runOf(life)?.waiting.length;
  }

  get harness(): string {
    return this.session.spec.harness;
  }

  /** Hands the agent a message that has been stored. */
  post({ n, message }: Outgoing): void {
    if (this.#ending) return;
    this.folder.post(n, message);
    this.watch.pace.noteMessageTo(this.dir);
    this.watch.expectOutput(this);
  }

  /** Makes a call whose answer matters only to this daemon. */
  async call(method: string, params: unknown): Promise<unknown> {
    if (this.#closed) throw this.#ending;
    const call = Promise.withResolvers<unknown>();
    const id = this.session.commit("unsynced", (change) => change.request(method, params));
    const ms = method === "session/load" ? LOAD_TIMEOUT_MS : SETUP_TIMEOUT_MS;
    const timer = setTimeout(() => {
      const what = `did not answer ${method} within ${ms / 1000} s`;
      call.reject(processFailure(this.folder, this.harness, "agent.timeout", what));
    }, ms);
    this.#calls.set(id, call);
    try {
      return await call.promise;
    } finally {
      this.#calls.delete(id);
      clearTimeout(timer);
    }
  }

  /** The agent's process, or null when it has none. */
  findProcess(): ProcessId | null {
    const pid = this.folder.pid();
    return pid === null ? null : identify(pid);
  }

  /** Whether the process that was set up is still there. */
  isRunning(): boolean {
    const agent = readyAgent(this.session.life);
    return !this.#ending && agent?.run.boot === bootId() && isAlive(agent.process);
  }

  /** Looks for the agent's end, and for output. */
  check(): void {
    if (this.#closed) return;
    try {
      this.#ending ??= this.#findEnding();
    } catch (error) {
      return this.#stall(error);
    }
    this.folder.releaseStderr();
    this.pump();
  }

  /** Stores the next burst of output, and comes back for more. */
  pump(): void {
    if (this.#closed || this.#scheduled) return;
    try {
      const lines = this.folder.read();
      const pause = this.folder.caughtUp() ? null : this.watch.pace.beginBurst(this.dir);
      if (lines?.length) this.#store(lines);
      this.stalled = null;
      // Storing can lead to a check, and so to a pump inside this one, which reads further.
      if (this.#scheduled) return;
      if (!this.folder.caughtUp()) this.#pumpAfter(pause?.() ?? Promise.resolve());
      else if (this.#ending && !this.#closed) this.listener.ended(this.#ending);
    } catch (error) {
      this.#recover(error);
    }
  }

  /** Stops listening, and fails the calls in flight. The process is not affected. */
  close(why: Failure): void {
    this.#closed = true;
    this.#ending = why;
    this.#watched[Symbol.dispose]();
    this.folder.close();
    for (const call of this.#calls.values()) call.reject(why);
  }

  #pumpAfter(pause: Promise<void>): void {
    this.#scheduled = true;
    pause.then(() => {
      this.#scheduled = false;
      this.pump();
    });
  }

  #store(lines: string[]): void {
    const { offset } = this.folder;
    // Output is not synced, because `out` still has it. So it must be before `out` loses it.
    const release = offset - this.#released >= RELEASE_BYTES;
    this.session.commit(release ? "synced" : "unsynced", (change) => {
      const { run } = change;
      run.offset = offset;
      let junk = 0;
      for (const line of lines) {
        const message = parseAgentLine(line, run);
        if (message) this.#deliver(change, message, line);
        else if (line.trim() !== "" && junk++ < LOGGED_JUNK_LINES) this.log(`not JSON-RPC: ${line}`);
      }
    });
    if (release) this.folder.releaseOutput(this.#released = offset);
  }

  #deliver(change: Change, message: AgentMessage, line: string): void {
    // Written again, JSON can grow: 1e9 becomes ten digits, and a broken byte three.
    if (
      line.length > MAX_MESSAGE_BYTES / 8 &&
      exceeds(JSON.stringify({ ...message, chunkJson: undefined }), MAX_MESSAGE_BYTES)
    ) throw new LineTooLong();
    if (message.kind !== "response") return this.listener.message(change, message);
    const { id, result, error } = message;
    const { sent, loginHelp } = change.run;
    if (id > sent && this.folder.isFirstRelease()) this.#ending ??= aheadOfDatabase();
    if (!Number.isInteger(id) || id < 1 || id > sent) return;
    // The agent reads in order, so an answer confirms every message up to its request.
    confirmUpTo(change.tx, change.key, id);
    const call = this.#calls.get(id);
    change.afterCommit(() => {
      this.folder.confirm(id);
      if (error) call?.reject(agentFailure(error, this.harness, loginHelp));
      else call?.resolve(result);
    });
    if (!call) this.listener.message(change, message);
  }

  /** While the store or the system fails, output waits in its file. Any other fault ends the agent. */
  #recover(error: unknown): void {
    if (this.#closed) return this.log(String(error));
    const offset = runOf(this.session.life)?.offset ?? 0;
    this.folder.rewind(offset);
    if (error instanceof RulesNotLoaded) return void error.loaded.then(() => this.pump());
    const storeFailed: boolean = failedWith(error, "store.write_failed", "store.damaged");
    if (storeFailed) { for (const call of this.#calls.values()) call.reject(error); }
    // A turn that has lost output fails whatever else is stored, so its followers are not kept waiting for room.
    if (storeFailed && this.#ending?.reason === "agent.output_lost") return this.#end(this.#ending);
    if (failedWith(error, "store.write_failed") && offset > this.#released && this.session.db.sync()) {
      return this.#pumpAfter(this.folder.releaseOutput(this.#released = offset));
    }
    if (storeFailed || isSystemError(error)) return this.#stall(error);
    if (!(error instanceof LineTooLong)) {
      this.log(error instanceof Error ? String(error.stack) : String(error));
      return this.#end(Failure.from(error));
    }
    const what = `wrote a line longer than ${MAX_MESSAGE_BYTES >> 20} MiB`;
    this.#end(processFailure(this.folder, this.harness, "agent.message_too_large", what));
  }

  #end(why: Failure): void {
    try {
      this.listener.ended(why);
    } catch (error) {
      this.#stall(error);
    }
  }

  /** Leaves things as they are until the next look. */
  #stall(error: unknown): void {
    const problem = messageOf(error);
    if (problem === this.stalled) return;
    this.log(this.stalled = problem);
    this.session.changed.notify();
  }

  #findEnding(): Failure | null {
    const ending = findEnding(this.folder, this.harness, this.session.life);
    if (!ending || ending.settled) return ending?.failure ?? null;
    if (this.#goneSince === null) setTimeout(() => this.check(), EXIT_GRACE_MS + 10);
    this.#goneSince ??= performance.now();
    return performance.now() - this.#goneSince < EXIT_GRACE_MS ? null : ending.failure;
  }
}

/** An error from a system call, such as EMFILE or EIO. It says nothing of the agent. */
function isSystemError(error: unknown): boolean {
  return /\(os error \d+\)/.test(String(error));
}
