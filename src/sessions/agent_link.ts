import { agentFailure, type AgentMessage, type CallId, parseAgentLine } from "../agents/agent_messages.ts";
import type { KeeperFolder } from "../agents/keeper.ts";
import type { AgentCalls } from "../agents/settings.ts";
import { failedWith, Failure } from "../protocol/failure.ts";
import { MAX_MESSAGE_BYTES } from "../protocol/limits.ts";
import { exceeds } from "../protocol/rpc.ts";
import type { Log } from "../system/daemon_log.ts";
import { inertQuote } from "../system/inert_text.ts";
import { LineTooLong } from "../system/line_splitter.ts";
import { bootId, startOf } from "../system/processes.ts";
import type { Ledger } from "./ledger.ts";
import { IN_SESSION, PLACE, SEQ_MASK } from "./migrations.ts";

/** Who hears from the agent. */
export interface AgentListener {
  /** Called inside the commit that also stores how far the output has been read. */
  message(message: AgentMessage): void;
  /** Called once the process has ended and all its output is stored. It must close the link. */
  ended(failure: Failure): void;
}

/** How long an agent gets for a call other than a prompt. */
export const SETUP_TIMEOUT_MS = 30_000;
/** Loading replays a conversation, which may be long. */
const LOAD_TIMEOUT_MS = 120_000;
/** Read output is given back to the disk in steps of this size. */
const RELEASE_BYTES = 8 << 20;
/** How long the keeper gets to write the exit status of an agent that is gone. */
const EXIT_STATUS_MS = 250;
/** Lines that are not JSON-RPC, logged from one burst. */
const LOGGED_JUNK_LINES = 20;

/** Carries messages between a session's ledger and its kept agent, each exactly once in both directions. */
export class AgentLink implements AgentCalls {
  #calls = new Map<number, PromiseWithResolvers<unknown>>();
  #ending: Failure | null = null;
  #goneSince: number | null = null;
  #released = 0;
  #scheduled = false;
  #closed = false;

  /** Takes over a keeper's folder, and sends again what the agent may not have had. */
  constructor(
    private readonly ledger: Ledger,
    private readonly folder: KeeperFolder,
    private readonly listener: AgentListener,
    private readonly log: Log,
  ) {
    const sql =
      `SELECT place & ${SEQ_MASK} AS n, message FROM outbox WHERE place ${IN_SESSION} ORDER BY place`;
    for (const { n, message } of ledger.db.all<{ n: number; message: string }>(sql, ledger.key)) {
      folder.post(n, message);
    }
  }

  get harness(): string {
    return this.ledger.record.harness;
  }

  /** Inside a commit: sends a request, and returns its id. The response goes to the listener. */
  request(method: string, params: unknown): number {
    return this.#send({ id: this.ledger.record.run!.sent + 1, method, params });
  }

  /** Inside a commit: sends a notification. */
  notify(method: string, params: unknown): void {
    this.#send({ method, params });
  }

  /** Inside a commit: answers one of the agent's requests. */
  respond(id: CallId, answer: { result: unknown } | { error: unknown }): void {
    this.#send({ id, ...answer });
  }

  /** Makes a call whose answer matters only to this daemon. */
  async call(method: string, params: unknown): Promise<unknown> {
    if (this.#closed) throw this.#ending;
    const call = Promise.withResolvers<unknown>();
    const id = this.ledger.commit(() => this.request(method, params));
    const ms = method === "session/load" ? LOAD_TIMEOUT_MS : SETUP_TIMEOUT_MS;
    const timer = setTimeout(() => {
      call.reject(this.#failure("agent.timeout", `did not answer ${method} within ${ms / 1000} s`));
    }, ms);
    // The watch on a new folder begins a moment late, so the first answers are also polled for.
    const poll = setInterval(() => this.check(), 20);
    this.#calls.set(id, call);
    try {
      return await call.promise;
    } finally {
      this.#calls.delete(id);
      clearTimeout(timer);
      clearInterval(poll);
    }
  }

  /** The agent's process, or null when it has none. */
  findProcess(): { pid: number; started: string } | null {
    const pid = this.folder.pid();
    const started = pid === null ? null : startOf(pid);
    return pid === null || started === null ? null : { pid, started };
  }

  /** Whether the process that was set up is still there. */
  isRunning(): boolean {
    const { process, boot } = this.ledger.record.run!;
    return !this.#ending && process !== null && boot === bootId() && startOf(process.pid) === process.started;
  }

  /** Looks for the agent's end, and for output. */
  check(): void {
    if (this.#closed) return;
    this.#ending ??= this.#findEnding();
    this.folder.releaseStderr();
    this.pump();
  }

  /** Stores the next burst of output, and comes back for more. */
  pump(): void {
    if (this.#closed || this.#scheduled) return;
    try {
      if (this.#storeBurst() && !this.folder.caughtUp()) {
        this.#scheduled = true;
        // A timer, because between immediates Deno looks at its sockets only about every sixtieth time.
        setTimeout(() => {
          this.#scheduled = false;
          this.pump();
        });
      } else if (this.#ending && !this.#closed) this.listener.ended(this.#ending);
    } catch (error) {
      this.#recover(error);
    }
  }

  /** Stops listening, and fails the calls in flight. The process is not affected. */
  close(why: Failure): void {
    this.#closed = true;
    this.#ending = why;
    this.folder.close();
    for (const call of this.#calls.values()) call.reject(why);
  }

  #send(body: Record<string, unknown>): number {
    const n = ++this.ledger.record.run!.sent;
    const message = JSON.stringify({ jsonrpc: "2.0", ...body });
    this.ledger.db.run(`INSERT INTO outbox VALUES (${PLACE}, ?)`, this.ledger.key, n, message);
    this.ledger.afterCommit(() => this.#closed || this.folder.post(n, message));
    return n;
  }

  #storeBurst(): boolean {
    const lines = this.folder.read();
    if (lines === null) return false;
    if (lines.length === 0) return true;
    const { offset } = this.folder;
    // Output is not synced, because `out` still has it. So it must be before `out` loses it.
    const release = offset - this.#released >= RELEASE_BYTES;
    this.ledger.commit((record) => {
      record.run!.offset = offset;
      let junk = 0;
      for (const line of lines) {
        const message = parseAgentLine(line);
        if (message) this.#deliver(message, line);
        else if (line.trim() !== "" && junk++ < LOGGED_JUNK_LINES) {
          this.log(`${record.name}: not JSON-RPC: ${line}`);
        }
      }
    }, release ? "synced" : undefined);
    if (release) this.folder.releaseOutput(this.#released = offset);
    return true;
  }

  #deliver(message: AgentMessage, line: string): void {
    // Written again, JSON can grow: 1e9 becomes ten digits, and a broken byte three.
    if (line.length > MAX_MESSAGE_BYTES / 8 && exceeds(JSON.stringify(message), MAX_MESSAGE_BYTES)) {
      throw new LineTooLong();
    }
    if (message.kind !== "response") return this.listener.message(message);
    const { id, result, error } = message;
    const { db, key, record } = this.ledger;
    if (!Number.isInteger(id) || id < 1 || id > record.run!.sent) return;
    // The agent reads in order, so an answer confirms every message up to its request.
    db.run(`DELETE FROM outbox WHERE place BETWEEN ${PLACE} AND ${PLACE}`, key, 0, key, id);
    const call = this.#calls.get(id);
    this.ledger.afterCommit(() => {
      this.folder.confirm(id);
      if (error) call?.reject(agentFailure(error, this.harness));
      else call?.resolve(result);
    });
    if (!call) this.listener.message(message);
  }

  /** While the store cannot be written, output waits in its file. Any other fault ends the agent. */
  #recover(error: unknown): void {
    if (this.#closed) return this.log(`${this.ledger.record.name}: ${error}`);
    this.folder.rewind(this.ledger.record.run!.offset);
    if (failedWith(error, "store.write_failed", "store.damaged")) {
      for (const call of this.#calls.values()) call.reject(error);
      return this.log(error.message);
    }
    const limit = `wrote a line longer than ${MAX_MESSAGE_BYTES >> 20} MiB`;
    if (!(error instanceof LineTooLong)) {
      this.log(error instanceof Error ? String(error.stack) : String(error));
    }
    this.listener.ended(
      error instanceof LineTooLong ? this.#failure("agent.message_too_large", limit) : Failure.from(error),
    );
  }

  #findEnding(): Failure | null {
    const { process, boot } = this.ledger.record.run!;
    if (boot !== bootId()) return interrupted("the machine restarted");
    const running = this.isRunning();
    const status = running ? null : this.folder.exitStatus();
    if (status !== null) {
      const signal = status > 128 ? ` (signal ${status - 128})` : "";
      return this.#failure("agent.crashed", `exited with status ${status}${signal}`, { exitStatus: status });
    }
    if (this.folder.truncated()) return this.#failure("agent.crashed", "lost its output file");
    if (process === null || running) return null;
    if (this.#goneSince === null) setTimeout(() => this.check(), EXIT_STATUS_MS + 10);
    this.#goneSince ??= Date.now();
    return Date.now() - this.#goneSince < EXIT_STATUS_MS
      ? null
      : this.#failure("agent.crashed", "was killed");
  }

  #failure(
    reason: "agent.crashed" | "agent.timeout" | "agent.message_too_large",
    what: string,
    facts = {},
  ): Failure {
    const stderr = this.folder.stderrTail();
    const message = `${this.harness} ${what}${
      stderr ? inertQuote(`. The end of its stderr:\n${stderr}`) : ""
    }`;
    return new Failure(reason, message, { harness: this.harness, stderr, ...facts });
  }
}

/** The failure of a turn whose outcome cannot be known. */
export function interrupted(cause: string): Failure {
  return new Failure(
    "turn.interrupted",
    `the turn was interrupted because ${cause}; it will not be sent again`,
  );
}
