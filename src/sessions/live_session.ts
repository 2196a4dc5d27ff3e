import { failedWith, Failure } from "../protocol/failure.ts";
import type { Content } from "../protocol/shapes.ts";
import { delay } from "../system/waiting.ts";
import { interrupted } from "./agent_link.ts";
import { AgentRunner, type Surroundings } from "./agent_runner.ts";
import { receive, type SessionParts } from "./inbox.ts";
import type { Ledger } from "./ledger.ts";
import { Permissions } from "./permissions.ts";
import type { SessionRecord } from "./record.ts";
import { Tuning, type Wanted } from "./tuning.ts";
import { failed, type PromptRow, Turns } from "./turns.ts";

/** How long `cancel` waits to see the turn end. */
const CANCEL_WAIT_MS = 3000;
const STORE_RETRY_MS = 2000;

const cancelledTurn = () => new Failure("turn.cancelled", "the turn was cancelled");

/** A session at work: it runs its queue, and starts and ends its agent as that needs. */
export class LiveSession implements SessionParts {
  readonly turns: Turns;
  readonly permissions: Permissions;
  readonly tuning: Tuning;
  readonly runner: AgentRunner;
  /** Starting, tuning and ending the agent take turns, and no prompt is sent meanwhile. */
  #chores: Promise<unknown> = Promise.resolve();
  #choresLeft = 0;
  /** Aborts when the agent is released, which stops a start under way. */
  #attempt = new AbortController();
  #halted = false;

  constructor(readonly ledger: Ledger, private readonly around: Surroundings) {
    this.turns = new Turns(ledger);
    this.tuning = new Tuning(ledger, (why) => this.record.run && this.#agentEnded(why));
    this.permissions = new Permissions(ledger, () => this.runner.link);
    this.runner = new AgentRunner(ledger, this.tuning, {
      message: (message) => {
        receive(this, this.runner.link!, message);
        if (message.kind === "response") ledger.afterCommit(() => this.#advance());
      },
      ended: (failure) => this.#agentEnded(failure),
    }, around);
  }

  get record(): SessionRecord {
    return this.ledger.record;
  }

  /** Goes on where an earlier daemon stopped. */
  resume(): void {
    if (this.runner.adopt()) this.runner.link!.check();
    else if (this.record.run) this.#stop(interrupted("its agent's folder is gone"));
    this.#advance();
  }

  /** The slow timer's look at the agent, behind the file watch. */
  tick(): void {
    const { run } = this.record;
    // A start or an end that the store could not take at the time has left a run that nothing looks after.
    if (run && this.#choresLeft === 0 && !(run.process && this.runner.link)) {
      return this.#agentEnded(interrupted("the database could not be written"));
    }
    this.runner.link?.check();
    this.#advance();
  }

  /** Starts the agent now, if it is not running. A closed session opens again. */
  start(): Promise<void> {
    if (this.record.life === "closed") {
      this.ledger.commit((record) => Object.assign(record, { life: "open", closedAt: null }));
    }
    const { signal } = this.#attempt;
    return this.#chore(async () => void (this.runner.link || await this.#prepare(signal)));
  }

  /** Stores a prompt, unless its id has been seen. It is on the disk when this returns. */
  submit(id: string, prompt: Content, steer: boolean): { repeated: boolean } {
    if (this.turns.find(id)) return { repeated: true };
    this.checkOpen();
    this.ledger.commit(({ turn, run, queued }) => {
      if (steer && turn && !turn.cancelled && run?.steering) {
        return this.turns.steer(this.runner.link!, id, prompt);
      }
      if (queued === 0 && this.#isFree() && this.#agentIsReady()) {
        this.turns.beginAtOnce(this.runner.link!, id, prompt);
      } else this.turns.enqueue(id, prompt);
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
  ): Promise<{ cancelled: boolean; ended: boolean }> {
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
    }, "synced");
    if (force && this.record.run) await this.#stop(cancelledTurn());
    const ended = await this.ledger.changed.until(
      () => !turn || this.record.turn?.promptId !== turn.promptId,
      CANCEL_WAIT_MS,
    );
    return { cancelled, ended };
  }

  /** Ends the agent and closes the session. Returns how many waiting prompts were dropped. */
  async close(by: string): Promise<number> {
    const waiting = this.turns.waiting();
    this.ledger.commit(() => this.#askToStop(by));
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
      // The disk may be full. The next daemon finds the folder gone, and records it then.
      this.#report(error);
      this.runner.letGo(why);
      await this.runner.end();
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
    if (link && !link.isRunning()) return link.check();
    const promptId = this.turns.waiting(1)[0]!;
    const { signal } = this.#attempt;
    try {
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
    const { turn, name } = this.record;
    const clean = failure.reason === "turn.interrupted" || !turn && failure.facts.exitStatus === 0;
    this.around.log(`${name}: ${failure.message}`);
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
    }, "synced");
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
    this.around.log(`${this.record.name}: ${error instanceof Error ? error.stack : error}`);
  }
}

function markCrashed(record: SessionRecord): void {
  if (record.life === "open") record.life = "crashed";
}
