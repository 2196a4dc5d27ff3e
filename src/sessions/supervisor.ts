import { beginsWork } from "../agents/agent_messages.ts";
import type { Environment } from "../agents/environment.ts";
import { failedWith, Failure } from "../protocol/failure.ts";
import { findPrompt, type Prompt, queuedIds } from "../store/prompts.ts";
import { TaskQueue } from "../system/task_queue.ts";
import { delay, within } from "../system/waiting.ts";
import { interrupted } from "./agent_ending.ts";
import type { AgentListener } from "./agent_connection.ts";
import { AgentRunner } from "./agent_runner.ts";
import { AgentSettings, type Wanted } from "./agent_settings.ts";
import type { AgentWatch } from "./agent_watch.ts";
import type { Change } from "./change.ts";
import { isHeld } from "./native_hold.ts";
import { loadPart, type SessionContext } from "./daemon_context.ts";
import { receive } from "./inbox.ts";
import { closedAt, type ReadyAgent, readyAgent, runOf, turnOf } from "./life.ts";
import { askForSetup } from "./permissions.ts";
import { QuietTurn } from "./quiet_turn.ts";
import { awaitsSetup, isMoving, takesCheckpoints } from "./record.ts";
import { SessionFolder } from "./session_folder.ts";
import { withRulesLoaded } from "./session_rules.ts";
import { dropAfterFailedSetup } from "./setup_state.ts";
import { denySetup } from "./waiting.ts";
import { SleepTimer } from "./sleep_timer.ts";
import { steer, takesSteering } from "./steering.ts";
import { askToStop, releaseAgent } from "./stopping.ts";
import type { StoredSession } from "./stored_session.ts";
import { beginAtOnce, beginQueued, dropPrompt, enqueue, finishTurn } from "./turns.ts";

const STORE_RETRY_MS = 2000;
/** How long a caller's answer waits for a checkpoint, so that what it does next sees that. */
const CHECKPOINT_WAIT_MS = 2000;

/** How the end of an agent is stored. */
interface Release {
  /** `ending` when a caller asked for it, and `cleanup` when the daemon found the agent gone. */
  durability: "ending" | "cleanup";
  crashed?: boolean;
  /** What else is stored in the same commit. */
  also?(change: Change): void;
}

/** Runs one session's queue, and starts and ends its agent as that needs. */
export class Supervisor {
  readonly runner: AgentRunner;
  readonly folder: SessionFolder;
  readonly #settings: AgentSettings;
  readonly #sleepTimer: SleepTimer;
  readonly #quiet = new QuietTurn();
  /** Starting the agent, changing its settings and ending it take turns, and no prompt is sent meanwhile. */
  readonly #tasks = new TaskQueue();
  /** Aborts when the agent is let go of, which stops a start under way. */
  #attempt = new AbortController();
  #halted = false;
  /** The checkpoint that is being taken, until the prompt that waits for it has been sent. */
  #checkpointing: Promise<void> | null = null;
  /** A checkpoint has only just been taken, so it is also the one before the next turn. */
  #checkpointed = false;
  #followingSetup = false;

  constructor(
    private readonly session: StoredSession,
    private readonly daemon: SessionContext,
    private readonly watch: AgentWatch,
  ) {
    this.#settings = new AgentSettings(session, (why) => runOf(session.life) && this.#agentEnded(why));
    const listener: AgentListener = {
      message: (change, message) => {
        receive(change, daemon, this.#settings, message);
        if (change.state.life.phase === "idle" && change.run.firstTurnAt && beginsWork(message)) {
          change.run.activity = true;
        }
        if (!change.turn || change.turn.endsWhenQuiet) this.#quiet.heard(change.run, message);
        if (message.kind === "response") change.afterCommit(() => this.#advance());
      },
      ended: (failure) => this.#agentEnded(failure),
    };
    this.runner = new AgentRunner(session, this.#settings, listener, daemon, watch);
    this.#sleepTimer = new SleepTimer(session, daemon, () => this.active);
    this.folder = new SessionFolder(session, daemon, () => this.runner.environment());
  }

  /** Whether it waits for something, and so needs a look at every tick. */
  get active(): boolean {
    const { status, active } = this.session.summary;
    const unadopted = runOf(this.session.life) !== null && !this.runner.connection;
    const unsettled = this.#tasks.size > 0 || unadopted || this.runner.hasLeftovers;
    const { native, checkpointDue } = this.session.state;
    return status === "running" || status === "waiting" || unsettled || !!native || !!checkpointDue ||
      !!active;
  }

  /** Goes on where an earlier daemon stopped. */
  resume(): void {
    const connection = this.runner.adopt();
    if (connection) connection.check();
    else if (runOf(this.session.life)) this.#agentEnded(interrupted("its agent is gone"));
    this.#advance();
  }

  /** The slow timer's look at the agent, behind the file watch. */
  tick(): void {
    const [{ connection }, { spec, state: { native } }] = [this.runner, this.session];
    if (native && this.#tasks.size === 0 && !isHeld(native, this.daemon.home.path, spec.id)) {
      this.takeBack(false).catch((error) => this.#report(error));
    }
    if (runOf(this.session.life) && this.#tasks.size === 0 && !this.#halted) {
      // A start that the store could not take at the time has left a run that nothing looks after.
      if (this.session.life.phase === "starting") {
        return this.#agentEnded(interrupted("the database could not be written"));
      }
      if (!connection) return this.resume();
    }
    if (this.runner.hasLeftovers && this.#isIdle() && !native) {
      this.endLeftovers().catch((error) => this.#report(error));
    }
    if (connection) this.watch.audit(connection);
    connection?.check();
    this.#finishIfQuiet();
    this.#advance();
    this.#sleepTimer.isDue().then((due) => due ? this.sleep() : null).catch((error) => this.#report(error));
  }

  /** Puts the agent to sleep, or says why it stays awake. */
  sleep(): Promise<string | null> {
    return this.#task(async () =>
      await (await loadPart(() => import("./sleep.ts"))).fallAsleep(this.session, this, this.daemon)
    );
  }

  /** Starts the agent, if it is asleep. */
  async rouse(): Promise<void> {
    const { signal } = this.#attempt;
    await this.#task(async () =>
      void (this.session.state.asleep && !this.#halted && !this.session.state.native &&
        !isMoving(this.session.state) && await this.#prepare(signal))
    );
  }

  /** Keeps a copy of the conversation of an agent that has been ended, if it would delete its own. */
  keepConversation(): Promise<void> {
    return this.#task(async () =>
      await (await loadPart(() => import("./kept_conversation.ts"))).keepConversation(
        this.session,
        this.runner,
        this.daemon,
      )
    );
  }

  /** Starts the agent now, if it is not running. A closed session opens again only once that has worked. */
  async start(env: Environment | null): Promise<void> {
    const { signal } = this.#attempt;
    this.runner.env = env;
    try {
      if (this.session.state.native) await this.takeBack(false);
      await this.#task(async () => void (this.runner.connection || await this.#prepare(signal)));
    } finally {
      if (closedAt(this.session.life) !== null) this.runner.env = null;
    }
  }

  /** Stores a prompt: in the running turn, as the next turn, or in the queue. It is on the disk when this returns. */
  submit(prompt: Prompt, steering: boolean, retryOf?: string): void {
    const { queued, setup, checkpointDue } = this.session.state;
    const agent = queued === 0 && !setup && !checkpointDue && this.#isFree() &&
      !takesCheckpoints(this.session) &&
      this.#agentForPrompt();
    this.session.commit("synced", (change) => {
      const { failedTurn } = change.state;
      if (failedTurn?.promptId === retryOf) change.state.failedTurn = undefined;
      const steered = steering && this.steer(change, prompt);
      if (!steered && agent) beginAtOnce(change, agent, prompt);
      else if (!steered) enqueue(change, prompt);
      if (prompt.deniedBy) denySetup(change, prompt.deniedBy);
      dropAfterFailedSetup(change);
    });
    this.#advance();
  }

  /** Offers a prompt to the running turn, and says whether there is one that takes prompts. */
  steer(change: Change, prompt: Prompt): boolean {
    const { life } = change.state;
    if (!takesSteering(life)) return false;
    this.#quiet.expectReply(life.run);
    steer(change, life, prompt);
    return true;
  }

  /** Sends the next prompt, if one has been queued by other means than `submit`. */
  wake(): void {
    this.#advance();
  }

  /** Resolves once the checkpoint that is being taken has been, or has taken too long to wait for. */
  async checkpointTaken(): Promise<void> {
    if (this.#checkpointing) await within(CHECKPOINT_WAIT_MS, this.#checkpointing);
  }

  /** Runs work on the session's files while no prompt is sent. @throws {Failure} When a turn runs or is about to. */
  async betweenTurns<T>(work: () => Promise<T>): Promise<T> {
    const check = () => {
      const { spec: { name }, state, life } = this.session;
      if (!turnOf(life) && !state.native && state.setup?.phase !== "running") return;
      const what = state.native
        ? "open in its own terminal program"
        : turnOf(life)
        ? "in a turn"
        : "being set up";
      throw new Failure("session.busy", `${name} is ${what}`, { native: state.native && true });
    };
    check();
    return await this.#task(() => {
      check();
      this.#checkpointed = false;
      return work();
    });
  }

  /** Ends the agent from inside `betweenTurns`. The next prompt starts it again. */
  async endIdleAgent(why: Failure, also?: (change: Change) => void): Promise<void> {
    this.#release(why, { durability: "ending", also });
    await this.runner.end();
  }

  /** Changes the model, effort or mode. */
  changeSettings(wanted: Wanted): Promise<void> {
    return this.#task(async () => {
      const [{ connection }, agent] = [this.runner, readyAgent(this.session.life)];
      if (connection && agent) await this.#settings.apply(connection, agent.conversationId, wanted);
      else this.#settings.remember(wanted);
    });
  }

  /** Lets go of the agent for a caller, together with `also`, and then ends its processes. */
  stop(why: Failure, also?: (change: Change) => void): Promise<void> {
    this.#release(why, { durability: "ending", also });
    return this.endLeftovers();
  }

  /** Takes the conversation back from the agent's own terminal program, which is ended unless it has `exited`. */
  takeBack(exited: boolean): Promise<void> {
    return this.#task(async () => {
      const { takeBack } = await loadPart(() => import("./native.ts"));
      await takeBack(this.session, this.runner, this.daemon.home.path, exited);
    });
  }

  /** Ends the agent because the daemon is stopping. The queue waits for the next daemon. */
  async halt(): Promise<void> {
    this.#halted = true;
    if (!runOf(this.session.life)) {
      this.#attempt.abort(interrupted("the daemon was stopped"));
      if (this.session.state.asleep) {
        await Promise.try(() => this.session.commit("ending", ({ state }) => state.asleep = undefined)).catch(
          (error) => this.#report(error),
        );
        await this.runner.endHolder();
      }
      return await this.endLeftovers();
    }
    const why = interrupted("the daemon was stopped with its agents");
    try {
      this.session.commit("ending", (change) => askToStop(change, "daemon"));
      await this.stop(why);
    } catch (error) {
      // The disk may be full, or the database damaged.
      this.#report(error);
      await this.runner.endUnrecorded(why);
    }
  }

  /** Ends what is left of an agent that the session no longer names. */
  endLeftovers(): Promise<void> {
    return this.#task(() => this.runner.end());
  }

  /** Resolves once the agent is not being started, changed or ended. */
  settled(): Promise<void> {
    return this.#tasks.idle();
  }

  #isIdle(): boolean {
    return !turnOf(this.session.life) && this.#tasks.size === 0 && !this.#halted;
  }

  #isFree(): boolean {
    return this.#isIdle() && !this.session.state.native && !isMoving(this.session.state);
  }

  /** The agent, if it can be sent a prompt as it is. */
  #agentForPrompt(): ReadyAgent | null {
    const agent = readyAgent(this.session.life);
    const current = agent && !agent.run.settingsStale && !this.runner.rulesUnchecked;
    return current && this.runner.connection?.isRunning() ? agent : null;
  }

  /** Sends the next prompt if its time has come, first getting the agent ready for it. */
  #advance(): void {
    const { session, runner: { connection } } = this;
    if (!this.#isIdle() || session.db.damage) return;
    const checkpointed = this.#checkpointed;
    this.#checkpointed = false;
    if (session.state.checkpointDue) return this.#checkpoint("after");
    if (awaitsSetup(session.state) && this.#advanceSetup()) return;
    // A run that has yet to be adopted must not be replaced.
    if (session.state.queued === 0 || !this.#isFree() || runOf(session.life) && !connection) return;
    try {
      if (connection && !connection.isRunning()) return connection.check();
      const [promptId = session.db.damaged("a waiting prompt is missing")] = queuedIds(
        session.db,
        session.key,
        1,
      );
      const agent = this.#agentForPrompt();
      if (agent && !checkpointed && takesCheckpoints(session)) return this.#checkpoint("before");
      if (agent) return session.commit("synced", (change) => beginQueued(change, agent, promptId));
      const { signal } = this.#attempt;
      this.#task(() => this.#prepareFor(promptId, signal)).catch((error) => this.#report(error));
    } catch (error) {
      this.#report(error); // The slow timer tries again.
    }
  }

  #checkpoint(edge: "before" | "after"): void {
    const taking: Promise<void> = this.#checkpointing = this.#ownTask(async () => {
      await this.folder.checkpoint(edge);
      this.#checkpointed = true;
    }).finally(() => this.#checkpointing === taking && (this.#checkpointing = null));
  }

  /** Takes the setup command's next step. Returns false if that has to wait for an agent to be started. */
  #advanceSetup(): boolean {
    const { session, runner } = this;
    const dir = `${this.daemon.home.agents}/${session.spec.id}`;
    const load = () => loadPart(() => import("./setup_command.ts"));
    const phase = session.state.setup?.phase;
    if (phase === "due" && (!readyAgent(session.life) || !runner.connection)) return false;
    if (phase === "due") {
      const ask = () =>
        session.commit(
          "synced",
          (change) => change.state.setup?.phase === "due" && askForSetup(change, this.daemon),
        );
      this.#ownTask(() => withRulesLoaded(ask));
    } else if (phase === "approved") {
      this.#ownTask(async () => await (await load()).startSetup(session, dir, runner.launch()));
    } else if (phase === "running" && !this.#followingSetup) {
      this.#followingSetup = true;
      load().then(({ followSetup }) => followSetup(session, dir)).catch((error) => this.#pause(error))
        .finally(() => {
          this.#followingSetup = false;
          this.#advance();
        });
    }
    return true;
  }

  /** Runs a task that `#advance` would begin again at once if it failed. */
  #ownTask(work: () => Promise<unknown>): Promise<void> {
    return this.#task(() => work().then(() => {}, (error) => this.#pause(error)));
  }

  #pause(error: unknown): Promise<void> {
    this.#report(error);
    return delay(STORE_RETRY_MS);
  }

  /** Gets the agent ready for a waiting prompt. If that fails, so does the prompt. */
  async #prepareFor(promptId: string, signal: AbortSignal): Promise<void> {
    const { session } = this;
    try {
      await this.#prepare(signal);
    } catch (error) {
      if (failedWith(error, "store.write_failed", "store.damaged")) return await delay(STORE_RETRY_MS);
      if (failedWith(error, "turn.cancelled", "turn.interrupted")) return;
      if (findPrompt(session.db, session.key, promptId)?.state !== "queued") return;
      session.commit("unsynced", (change) => dropPrompt(change, promptId, Failure.from(error)));
    }
  }

  /** Leaves the agent running on its settings, or not running at all. */
  async #prepare(signal: AbortSignal): Promise<void> {
    try {
      const hasOldRules = await this.runner.hasOldRules();
      signal.throwIfAborted();
      if (hasOldRules) return await this.#endForRules();
      const [{ connection }, agent] = [this.runner, readyAgent(this.session.life)];
      await (connection && agent
        ? this.#settings.apply(connection, agent.conversationId)
        : this.runner.start(signal));
    } catch (thrown) {
      // A step that finds the run gone from under it has failed for the reason that the agent was let go of.
      const error = signal.aborted && !(thrown instanceof Failure) ? signal.reason : thrown;
      if (runOf(this.session.life)) {
        this.#release(Failure.from(error), { durability: "cleanup", crashed: true });
      }
      await this.runner.end();
      throw error;
    }
  }

  /** An agent reads its own settings only as it starts. The waiting prompt then starts it again. */
  async #endForRules(): Promise<void> {
    const message =
      `${this.session.spec.harness} is restarted, so that its own settings have the changed rules`;
    this.#release(interrupted("the rules changed"), {
      durability: "cleanup",
      also: (change) => change.append({ type: "notice", kind: "rules_changed", message }),
    });
    await this.runner.end();
  }

  #finishIfQuiet(): void {
    const { life } = this.session;
    if (life.phase === "idle" && life.run.activity && this.#quiet.isSilent(life.run)) {
      return void this.session.commit("unsynced", ({ run }) => run.activity = undefined);
    }
    if (life.phase !== "working" || !this.#quiet.isOver(life.run, life.turn)) return;
    const stopReason = life.turn.cancelled ? "cancelled" : "end_turn";
    this.session.commit("unsynced", (change) => finishTurn(change, { stopReason }));
  }

  #agentEnded(failure: Failure): void {
    const idle = !turnOf(this.session.life);
    const crashed = failure.reason !== "turn.interrupted" && !(idle && failure.facts.exitStatus === 0);
    this.daemon.log(failure.message);
    this.#release(failure, {
      durability: "cleanup",
      crashed,
      // With no turn to end, nothing else would say so in the transcript.
      also: (change) =>
        crashed && idle && change.append({ type: "notice", kind: "crashed", message: failure.message }),
    });
    this.endLeftovers().catch((error) => this.#report(error));
  }

  #release(why: Failure, { durability, crashed = false, also }: Release): void {
    const hadAgent = runOf(this.session.life) !== null;
    this.session.commit(durability, (change) => {
      releaseAgent(change, why, crashed);
      also?.(change);
      if (hadAgent) change.afterCommit(() => this.runner.detach(why));
    });
    this.#attempt.abort(why);
    this.#attempt = new AbortController();
  }

  #task<T>(work: () => Promise<T>): Promise<T> {
    return this.#tasks.run(work).finally(() => this.#advance());
  }

  #report(error: unknown): void {
    this.daemon.log(`${error instanceof Error ? error.stack : error}`);
  }
}
