import type { AgentMessage } from "../agents/agent_messages.ts";
import { failedWith, Failure } from "../protocol/failure.ts";
import type { Log } from "../system/daemon_log.ts";
import type { Environment } from "../agents/environment.ts";
import { choicesOf } from "../agents/settings.ts";
import type { Choices, Session } from "../protocol/shapes.ts";
import { type EventQuery, readEvents } from "../store/event_log.ts";
import { type ChangeSignal, delay } from "../system/waiting.ts";
import { interrupted } from "./agent_ending.ts";
import { AgentRunner } from "./agent_runner.ts";
import type { DaemonContext } from "./daemon_context.ts";
import type { AgentWatch } from "./agent_watch.ts";
import { receive, type SessionParts } from "./inbox.ts";
import type { Ledger } from "./ledger.ts";
import { Permissions } from "./permissions.ts";
import type { SessionRecord, SessionSpec } from "./record.ts";
import { AgentSettings, type Wanted } from "./agent_settings.ts";
import { failed, type Prompt, type PromptRow, Turns } from "./turns.ts";

/** How long `cancel` waits to see the turn end. */
const CANCEL_WAIT_MS = 3000;
const STORE_RETRY_MS = 2000;

/** A turn with no announced end is over after this much silence: briefly after reply text, and otherwise at length. */
const QUIET_MS = { afterReply: 3000, atWork: 120_000 };

const cancelledTurn = (facts = {}) => new Failure("turn.cancelled", "the turn was cancelled", facts);

/** A session at work: it runs its queue, and starts and ends its agent as that needs. */
export class LiveSession implements SessionParts {
  readonly turns: Turns;
  readonly permissions: Permissions;
  readonly tuning: AgentSettings;
  readonly runner: AgentRunner;
  /** Starting, tuning and ending the agent take turns, and no prompt is sent meanwhile. */
  #chores: Promise<unknown> = Promise.resolve();
  #choresLeft = 0;
  /** Aborts when the agent is released, which stops a start under way. */
  #attempt = new AbortController();
  #halted = false;

  /** When the agent last said anything, and whether that was reply text. */
  #lastHeard = { at: performance.now(), reply: true };
  /** Each line carries the session's id, so that a purge can take it out of the log. */
  readonly #log: Log = (line) => this.daemon.log(`${this.record.name}: [${this.record.id}] ${line}`);

  constructor(
    readonly ledger: Ledger,
    private readonly daemon: DaemonContext,
    private readonly watch: AgentWatch,
  ) {
    this.turns = new Turns(ledger);
    this.tuning = new AgentSettings(ledger, (why) => this.record.run && this.#agentEnded(why));
    this.permissions = new Permissions(ledger, () => this.runner.link);
    this.runner = new AgentRunner(
      ledger,
      this.tuning,
      {
        message: (message) => {
          receive(this, this.runner.link!, message);
          if (this.record.turn?.call == null || this.record.turn.endsWhenQuiet) this.#noteHeard(message);
          if (message.kind === "response") ledger.afterCommit(() => this.#advance());
        },
        ended: (failure) => this.#agentEnded(failure),
      },
      daemon,
      watch,
      this.#log,
    );
  }

  get record(): SessionRecord {
    return this.ledger.record;
  }

  /** What was asked for at its start, as changed since. */
  get spec(): Readonly<SessionSpec> {
    return this.record;
  }

  /** The modes in which its agent asks; null when that is not known. */
  get askingModes(): string[] | null {
    return this.record.askingModes;
  }

  /** Whether it has been killed. */
  get closed(): boolean {
    return this.record.life === "closed";
  }

  /** The session as last committed. */
  get summary(): Session {
    return this.ledger.summary;
  }

  /** The values that its agent last offered for each setting. */
  get choices(): Choices {
    return choicesOf(this.ledger.offers);
  }

  /** Whether its agent's output is waiting in its file, as when the disk is full. */
  get stalled(): boolean {
    return !!this.runner.link?.stalled;
  }

  /** Signalled after each change. */
  get changed(): ChangeSignal {
    return this.ledger.changed;
  }

  /** Where the running turn's events begin; null between turns. */
  get turnSince(): number | null {
    return this.record.turn?.since ?? null;
  }

  /** One page of its events, as a JSON array, and the cursor to go on from. */
  readEvents(query: Omit<EventQuery, "lastSeq">): { json: string; next: number } {
    return readEvents(this.ledger.db, this.ledger.key, { ...query, lastSeq: this.summary.lastSeq });
  }

  /** The waiting prompts, each cut short. */
  queue(): { promptId: string; text: string; createdAt: string }[] {
    return this.turns.describeWaiting();
  }

  /** Takes a waiting prompt off the queue. */
  removeFromQueue(promptId: string): void {
    const why = new Failure("prompt.dropped", "the prompt was removed from the queue");
    this.ledger.commit(() => this.turns.drop(promptId, why), "synced");
  }

  /** Answers the request `id`, or the only one. Returns the request that was answered. */
  answer(
    decision: "allow" | "deny",
    choice: { id?: string; optionId?: string },
    by: string,
  ): { id: string; title: string } {
    return this.ledger.commit(() => this.permissions.answer(decision, choice, by), "synced");
  }

  /** Changes its tags, sharing or policy. A new policy also decides the requests that wait. */
  update({ tags, shared, policy }: Partial<Pick<SessionSpec, "tags" | "shared" | "policy">>): void {
    this.ledger.commit((record) => {
      record.tags = tags ?? record.tags;
      record.shared = shared ?? record.shared;
      record.policy = policy ?? record.policy;
      if (policy) this.permissions.reconsider();
    }, "synced");
  }

  /** Goes on where an earlier daemon stopped. */
  resume(): void {
    if (this.runner.adopt()) this.runner.link!.check();
    else if (this.record.run) this.#agentEnded(interrupted("its agent is gone"));
    this.#advance();
  }

  /** Whether it waits for something, and so needs a look at every tick. */
  get active(): boolean {
    const { turn, queued, pending, run } = this.record;
    return turn !== null || queued > 0 || pending.length > 0 || this.#choresLeft > 0 ||
      !!run && !this.runner.link;
  }

  /** The slow timer's look at the agent, behind the file watch. */
  tick(): void {
    const { run } = this.record;
    const { link } = this.runner;
    if (run && this.#choresLeft === 0 && !this.#halted) {
      // A start that the store could not take at the time has left a run that nothing looks after.
      if (!run.process) return this.#agentEnded(interrupted("the database could not be written"));
      if (!link) return this.resume();
    }
    if (link) this.watch.audit(link);
    link?.check();
    this.#finishIfQuiet();
    this.#advance();
  }

  /** Starts the agent now, if it is not running. A closed session opens again only once that has worked. */
  async start(env: Environment | null): Promise<void> {
    this.runner.env = env;
    const { signal } = this.#attempt;
    try {
      await this.#chore(async () => void (this.runner.link || await this.#prepare(signal)));
    } finally {
      if (this.record.life === "closed") this.runner.env = null;
    }
  }

  /** Stops a start that is under way. */
  abortStart(): Promise<void> {
    return this.#stop(interrupted("its start was given up"));
  }

  /** Stores a prompt, unless its id has been seen. It is on the disk when this returns. */
  submit(prompt: Prompt, steer: boolean): { repeated: boolean } {
    if (this.turns.find(prompt.id)) return { repeated: true };
    this.checkOpen();
    this.ledger.commit(({ turn, run, queued }) => {
      if (steer && turn && !turn.cancelled && run?.steering && this.runner.link) {
        this.#lastHeard = { at: performance.now(), reply: false };
        return this.turns.steer(this.runner.link, prompt);
      }
      if (queued === 0 && this.#isFree() && this.#agentIsReady()) {
        this.turns.beginAtOnce(this.runner.link!, prompt);
      } else this.turns.enqueue(prompt);
    }, "synced");
    this.#advance();
    return { repeated: false };
  }

  /** A stored prompt, once it is known which turn it belongs to. */
  async placed(id: string, signal: AbortSignal): Promise<PromptRow> {
    let row = this.turns.find(id);
    while (row?.state === "steering") {
      await this.ledger.changed.wait(CANCEL_WAIT_MS, signal);
      signal.throwIfAborted();
      this.ledger.db.checkUndamaged();
      row = this.turns.find(id);
    }
    if (!row) throw new Failure("session.not_found", `${this.record.name} was removed`);
    return row;
  }

  /**
   * Cancels the prompt `promptId`, or else the running turn or the prompt that the agent is being started for.
   * The queue goes on.
   */
  async cancel(
    { force, promptId }: { force?: boolean; promptId?: string },
    by: string,
  ): Promise<{ cancelled: boolean; ended: boolean; agentEnded?: boolean }> {
    const { turn, pending } = this.record;
    if (promptId !== undefined && (!turn || this.turns.find(promptId)?.turnId !== turn.promptId)) {
      const waits = this.turns.find(promptId)?.state === "queued";
      if (waits) this.ledger.commit(() => this.turns.drop(promptId, cancelledTurn()), "synced");
      return { cancelled: waits, ended: true };
    }
    const starting = turn ? undefined : this.turns.waiting(1)[0];
    const cancelled = turn !== null || starting !== undefined || pending.length > 0;
    this.ledger.commit(() => {
      if (starting !== undefined) this.turns.drop(starting, cancelledTurn());
      this.#askToStop(by);
    }, "reserved");
    const agentEnded = force && this.record.run !== null;
    if (agentEnded) await this.#stop(cancelledTurn({ forced: true }));
    const ended = await this.ledger.changed.until(
      () => !turn || this.record.turn?.promptId !== turn.promptId,
      CANCEL_WAIT_MS,
    );
    return { cancelled, ended, agentEnded };
  }

  /** Ends the agent and closes the session. Returns how many waiting prompts were dropped. */
  async close(by: string): Promise<number> {
    const waiting = this.turns.waiting();
    this.ledger.commit(() => this.#askToStop(by), "reserved");
    await this.#stop(cancelledTurn(), (record) => {
      const why = new Failure("prompt.dropped", `${record.name} was killed before the prompt ran`);
      for (const id of waiting) this.turns.drop(id, why);
      record.life = "closed";
      record.closedAt ??= record.updatedAt;
    });
    this.runner.env = null;
    return waiting.length;
  }

  /** Ends the agent because the daemon is stopping. The queue waits for the next daemon. */
  async halt(): Promise<void> {
    this.#halted = true;
    if (!this.record.run) {
      this.#attempt.abort(interrupted("the daemon was stopped"));
      return void await this.#chores;
    }
    const why = interrupted("the daemon was stopped with its agents");
    try {
      this.ledger.commit(() => this.#askToStop("daemon"));
      await this.#stop(why);
    } catch (error) {
      // The disk may be full, or the database damaged.
      this.#report(error);
      await this.runner.endUnrecorded(why);
    }
  }

  /** Changes the model, effort or mode. */
  tune(change: Wanted): Promise<void> {
    this.checkOpen();
    return this.#chore(async () => {
      if (this.runner.link) await this.tuning.apply(this.runner.link, change);
      else this.tuning.remember(change);
    });
  }

  /** Resolves once its agent is not being started, tuned or ended. */
  async settled(): Promise<void> {
    while (this.#choresLeft > 0) await this.#chores;
  }

  /** Ends what is left of an agent that no record names any more. */
  sweep(): Promise<void> {
    return this.#chore(() => this.runner.end());
  }

  /** @throws {Failure} When the session has been killed. */
  checkOpen(): void {
    const { life, name } = this.record;
    if (life === "closed") {
      throw new Failure("session.closed", `${name} was killed; ensure opens it again`, { name });
    }
  }

  #noteHeard(message: AgentMessage): void {
    const kind = message.kind === "update" ? String(message.update.sessionUpdate) : message.kind;
    if (!/^(agent_|tool_|request|response)/.test(kind)) return;
    const reply = kind === "agent_message_chunk" || kind === "response" && this.#lastHeard.reply;
    this.#lastHeard = { at: performance.now(), reply };
  }

  #finishIfQuiet(): void {
    const { turn, pending } = this.record;
    if (turn?.call !== null || pending.length > 0) return;
    const { at, reply } = this.#lastHeard;
    if (performance.now() - at < (reply || turn.cancelled ? QUIET_MS.afterReply : QUIET_MS.atWork)) return;
    this.ledger.commit(() => this.turns.finish({ stopReason: turn.cancelled ? "cancelled" : "end_turn" }));
  }

  #isFree(): boolean {
    return !this.record.turn && this.#choresLeft === 0 && !this.#halted;
  }

  #agentIsReady(): boolean {
    return !!this.runner.link?.isRunning() && !this.record.run!.unsettled;
  }

  /** Sends the next prompt if its time has come, first getting the agent ready for it. */
  #advance(): void {
    if (this.record.queued === 0 || !this.#isFree()) return;
    const { link } = this.runner;
    // A run that has yet to be adopted must not be replaced.
    if (this.record.run && !link || this.ledger.db.damage) return;
    const promptId = this.turns.waiting(1)[0]!;
    const { signal } = this.#attempt;
    try {
      if (link && !link.isRunning()) return link.check();
      if (this.#agentIsReady()) return this.ledger.commit(() => this.turns.beginNext(link!), "synced");
    } catch (error) {
      return this.#report(error); // The slow timer tries again.
    }
    this.#chore(async () => {
      try {
        await this.#prepare(signal);
      } catch (error) {
        if (failedWith(error, "store.write_failed", "store.damaged")) return await delay(STORE_RETRY_MS);
        if (
          failedWith(error, "turn.cancelled", "turn.interrupted") ||
          this.turns.find(promptId)?.state !== "queued"
        ) return;
        this.ledger.commit(() => this.turns.drop(promptId, Failure.from(error)));
      }
    }).catch((error) => this.#report(error));
  }

  /** Leaves the agent running on its settings, or not running at all. */
  async #prepare(signal: AbortSignal): Promise<void> {
    try {
      signal.throwIfAborted();
      await (this.runner.link ? this.tuning.apply(this.runner.link) : this.runner.start(signal));
    } catch (error) {
      if (this.record.run) this.#release(Failure.from(error), markCrashed);
      await this.runner.end();
      throw error;
    }
  }

  #agentEnded(failure: Failure): void {
    const { turn } = this.record;
    const clean = failure.reason === "turn.interrupted" || !turn && failure.facts.exitStatus === 0;
    this.#log(failure.message);
    const ending = this.#stop(failure, (record) => {
      if (clean) return;
      markCrashed(record);
      if (!turn) this.ledger.append({ type: "notice", kind: "crashed", message: failure.message });
    });
    ending.catch((error) => this.#report(error));
  }

  /** Inside a commit: tells the agent to stop, and answers what it has asked. */
  #askToStop(by: string): void {
    const { turn, conversation } = this.record;
    if (turn) {
      turn.cancelled = true;
      this.runner.link?.notify("session/cancel", { sessionId: conversation!.id });
    }
    this.permissions.cancel(by);
  }

  /** Releases the agent, together with `change`, and then ends its processes. */
  #stop(why: Failure, change?: (record: SessionRecord) => void): Promise<void> {
    this.#release(why, change);
    return this.sweep();
  }

  #release(why: Failure, change?: (record: SessionRecord) => void): void {
    this.ledger.commit((record) => {
      this.permissions.cancel("agent");
      this.turns.abandon(failed(why));
      this.runner.release(why);
      change?.(record);
    }, "reserved");
    this.#attempt.abort(why);
    this.#attempt = new AbortController();
  }

  #chore<T>(work: () => Promise<T>): Promise<T> {
    this.#choresLeft++;
    const done = this.#chores.then(work).finally(() => {
      this.#choresLeft--;
      this.#advance();
    });
    this.#chores = done.catch(() => {});
    return done;
  }

  #report(error: unknown): void {
    this.#log(`${error instanceof Error ? error.stack : error}`);
  }
}

function markCrashed(record: SessionRecord): void {
  if (record.life === "open") record.life = "crashed";
}
