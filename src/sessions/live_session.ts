import type { Environment, Launch } from "../agents/environment.ts";
import { builtInHarness } from "../agents/harnesses.ts";
import { choicesOf } from "../agents/settings.ts";
import { failedWith, Failure } from "../protocol/failure.ts";
import type { Choices, FieldValues, Rules, Session } from "../protocol/shapes.ts";
import type { Database } from "../store/database.ts";
import { type EventQuery, readEvents } from "../store/event_log.ts";
import { findPrompt, type Prompt, type PromptPosition, queuedIds } from "../store/prompts.ts";
import type { SessionRow } from "../store/session_rows.ts";
import type { ChangeSignal } from "../system/waiting.ts";
import type { Wanted } from "./agent_settings.ts";
import type { AgentWatch } from "./agent_watch.ts";
import type { Program } from "../protocol/machine_shapes.ts";
import { isObject } from "../protocol/vocabulary.ts";
import { withSecrets } from "../store/secrets.ts";
import type { ProcessId } from "../system/processes.ts";
import { pickQuestion } from "./questions.ts";
import { pick, settle } from "./waiting.ts";
import { MAX_RULES } from "../protocol/limits.ts";
import type { Update } from "../transcript/updates.ts";
import { withRulesLoaded } from "./session_rules.ts";
import { loadPart, type SessionContext } from "./daemon_context.ts";
import { closedAt, isNew, turnOf, type WaitingPermission, type WaitingQuestion } from "./life.ts";
import { answerRequest, notAllowable, reconsiderRequests, toolCallOf } from "./permissions.ts";
import { awaitsSetup, type SessionRecord, type SessionSpec } from "./record.ts";
import { askToStop, cancelledTurn, explainDenial, stopForDenial } from "./stopping.ts";
import { StoredSession } from "./stored_session.ts";
import { Supervisor } from "./supervisor.ts";
import { dropPrompt, releaseHeld } from "./turns.ts";
import { callOffMove, checkSettled } from "./move_state.ts";
import type { SessionFolder } from "./session_folder.ts";
import { listQueue, type QueueEntry } from "./queue_list.ts";
import { type Cancel, cancelInSession, type Cancelled } from "./cancel.ts";

const RECHECK_MS = 3000;

/** A loaded session: what callers can read of it and do with it. Only `sessions/` uses `stored` and `supervisor`. */
export class LiveSession {
  readonly stored: StoredSession;
  readonly supervisor: Supervisor;

  /** `onChange` is called after each commit, with the summary from before it. */
  constructor(
    db: Database,
    row: SessionRow,
    private readonly daemon: SessionContext,
    watch: AgentWatch,
    onChange: (before: Session) => void,
  ) {
    this.stored = new StoredSession(db, row, {
      changed: onChange,
      send: (outgoing) => this.supervisor.runner.connection?.post(outgoing),
    });
    // Each line carries the session's id, so that a purge can take it out of the log.
    const log = (line: string) => daemon.log(`${this.spec.name}: [${row.id}] ${line}`);
    this.supervisor = new Supervisor(this.stored, { ...daemon, log }, watch);
  }

  /** What was asked for at its start, as changed since. */
  get spec(): Readonly<SessionSpec> {
    return this.stored.spec;
  }

  /** Its spec and state. */
  get record(): Readonly<SessionRecord> {
    return this.stored;
  }

  /** The modes in which its agent asks; null when that is not known. */
  get askingModes(): string[] | null {
    return this.stored.state.askingModes;
  }

  /** Whether its agent takes images; undefined when it was started by a release that did not ask. */
  get takesImages(): boolean | undefined {
    return this.stored.state.takesImages;
  }

  /** The agent's own id for its conversation; null before the first prompt. */
  get conversationId(): string | null {
    return this.stored.state.conversationId;
  }

  /** Its MCP servers and its own variables, secrets and all, for a session that starts from this one. */
  get secretOptions(): { mcpServers: Record<string, unknown>[]; env?: Environment } {
    const secrets = this.supervisor.runner.secrets();
    const lost = this.stored.state.hasSecrets && !secrets;
    return {
      mcpServers: lost ? [] : withSecrets(this.spec.mcpServers, secrets).filter(isObject),
      env: secrets?.env,
    };
  }

  /** The environment that its agent would be started in. */
  environment(): Promise<Environment> {
    return this.supervisor.runner.environment();
  }

  /** How a process of its agent would be run. */
  launch(): Promise<Launch> {
    return this.supervisor.runner.launch();
  }

  /** Whether its start has yet to be acknowledged, so that nobody knows of it. */
  get isNew(): boolean {
    return isNew(this.stored.life);
  }

  /** Whether it has been killed. */
  get closed(): boolean {
    return closedAt(this.stored.life) !== null;
  }

  /** The session as last committed. */
  get summary(): Session {
    return this.stored.summary;
  }

  /** The values that its agent last offered for each setting. */
  get choices(): Choices {
    return choicesOf(this.stored.offers);
  }

  /** Whether its agent's output is waiting in its file, as when the disk is full. */
  get stalled(): boolean {
    return !!this.supervisor.runner.connection?.stalled;
  }

  /** Signalled after each change. */
  get changed(): ChangeSignal {
    return this.stored.changed;
  }

  /** Where the running turn's events begin; null between turns. */
  get turnSince(): number | null {
    return turnOf(this.stored.life)?.since ?? null;
  }

  /** One page of its events, as a JSON array, and the cursor to go on from. */
  readEvents(query: Omit<EventQuery, "lastSeq">): { json: string; next: number } {
    return readEvents(this.stored.db, this.stored.key, { ...query, lastSeq: this.summary.lastSeq });
  }

  /** The waiting prompts, and then the held ones. */
  queue(): QueueEntry[] {
    return listQueue(this.stored);
  }

  /** Puts its agent to sleep. @throws {Failure} When that would lose something. */
  async sleep(): Promise<void> {
    this.#checkOpen();
    const why = await this.supervisor.sleep();
    if (why !== null) {
      throw new Failure("session.stays_awake", `${this.spec.name} stays awake, because ${why}`, { why });
    }
  }

  /** Starts its agent, if that is asleep. */
  wake(): Promise<void> {
    return this.supervisor.rouse();
  }

  /** Why its idle agent cannot sleep; null if it can. */
  async whyAwake(): Promise<string | null> {
    if (this.stored.life.phase !== "idle" || this.summary.status !== "ready") return null;
    return (await loadPart(() => import("./sleep.ts"))).whyAwake(this.stored, this.supervisor);
  }

  /** Lets the held prompts run. */
  releaseQueue(): void {
    this.#checkOpen();
    this.stored.commit("synced", (change) => releaseHeld(change));
    this.supervisor.wake();
  }

  /** Its folder, with the checkpoints that it has if acpmux made it. */
  get folder(): SessionFolder {
    return this.supervisor.folder;
  }

  /** Resolves once a checkpoint that is being taken has been, unless that is slow. */
  checkpointTaken(): Promise<void> {
    return this.supervisor.checkpointTaken();
  }

  /** @throws {Failure} When it has gone to another machine, or is on its way to or from one. */
  checkSettled(): void {
    checkSettled(this.spec.name, this.stored.state);
  }

  /** Starts the agent now, in a caller's environment or else a login's. A closed session opens again. */
  start(env: Environment | null): Promise<void> {
    return this.supervisor.start(env);
  }

  /** Whether it has ever been given the prompt with this id. */
  hasPrompt(promptId: string): boolean {
    return this.#find(promptId) !== undefined;
  }

  /** Stores a prompt, unless its id has been seen. It is on the disk when this returns. */
  submit(prompt: Prompt, steer: boolean, retryOf?: string): { repeated: boolean } {
    if (this.#find(prompt.id)) return { repeated: true };
    this.#checkOpen();
    this.supervisor.submit(prompt, steer, retryOf);
    return { repeated: false };
  }

  /** A stored prompt's place, once it is known which turn it belongs to. */
  async placed(promptId: string, signal: AbortSignal): Promise<PromptPosition> {
    await this.checkpointTaken();
    let place = this.#find(promptId);
    while (place?.state === "steering") {
      await this.changed.wait(RECHECK_MS, signal);
      signal.throwIfAborted();
      this.stored.db.checkUndamaged();
      place = this.#find(promptId);
    }
    if (!place) throw new Failure("session.not_found", `${this.spec.name} was removed`);
    return place;
  }

  /** Takes a waiting prompt off the queue. */
  removeFromQueue(promptId: string): void {
    this.checkSettled();
    const why = new Failure("prompt.dropped", "the prompt was removed from the queue");
    this.stored.commit("ending", (change) => {
      releaseHeld(change, promptId);
      dropPrompt(change, promptId, why);
    });
  }

  /** Answers the request `id`, or the only one, with the `message` of a denial. Returns the request that was answered. */
  answer(
    decision: "allow" | "deny",
    choice: { id?: string; optionId?: string; message?: string },
    by: string,
  ): { id: string; title: string } {
    const answered = this.stored.commit("synced", (change) => {
      if (choice.message !== undefined) stopForDenial(change);
      const request = answerRequest(change, decision, choice, by);
      if (choice.message !== undefined) explainDenial(change, request.title, choice.message, by);
      return request;
    });
    this.supervisor.wake();
    return answered;
  }

  /** The permission request `id`, or the only one, with its whole tool call. */
  permission(id: string | undefined): { request: WaitingPermission; toolCall: Update } {
    const request = pick(this.stored, id, "permission");
    if (request.type === "question") throw notAllowable(request.id);
    return { request, toolCall: toolCallOf(this.stored.db, this.stored.key, request) };
  }

  /** Replaces its own rules. Follow it with `applyRules`. */
  setRules({ allow, ask, deny }: Rules): void {
    this.checkSettled();
    if ([allow, ask, deny].some((list) => list && list.length > MAX_RULES)) {
      throw new Failure("rule.too_many", `a session takes ${MAX_RULES} rules of each kind at most`);
    }
    this.stored.commit("synced", (change) => change.updateSpec({ allow, ask, deny }));
  }

  /**
   * Answers the waiting requests that its rules and policy now decide. Returns whether it is in a turn with an agent
   * whose own settings have yet to get the rules.
   */
  async applyRules(): Promise<boolean> {
    await this.reconsider();
    // Settings that cannot be made fail its next prompt, which then says why.
    return await this.supervisor.runner.hasOldRules().catch(() => true) && this.summary.promptId !== null;
  }

  /** Answers the waiting requests that its rules and policy now decide. */
  async reconsider(): Promise<void> {
    if (this.summary.pending.length === 0) return;
    await withRulesLoaded(() =>
      this.stored.commit("synced", (change) => reconsiderRequests(change, this.daemon))
    );
    this.supervisor.wake();
  }

  /** The question `id`, or the only one. */
  question(id: string | undefined): WaitingQuestion {
    return pickQuestion(this.stored, id);
  }

  /** Answers the question `id` with values that fit it. */
  answerQuestion(id: string, values: FieldValues, by: string): void {
    this.stored.commit(
      "synced",
      (change) => settle(change, pickQuestion(change, id), { answer: "answered", values }, by),
    );
  }

  /** Lends the conversation to the agent's own terminal program, which the process `holder` is to run. */
  async lend(holder: ProcessId): Promise<Program> {
    this.checkSettled();
    return await (await loadPart(() => import("./native.ts"))).lend(this.stored, this.supervisor, holder);
  }

  /** Takes the conversation back, if it was lent to the process `pid`. */
  async takeBack(pid: number | null): Promise<void> {
    if (this.stored.state.native?.holder.pid === pid) await this.supervisor.takeBack(true);
  }

  /** Changes its tags, sharing or policy. A new policy also decides the requests that wait. */
  async update(fields: Partial<Pick<SessionSpec, "tags" | "shared" | "policy">>): Promise<void> {
    this.checkSettled();
    this.stored.commit("synced", (change) => {
      const { tags = change.spec.tags, shared = change.spec.shared, policy = change.spec.policy } = fields;
      change.updateSpec({ tags, shared, policy });
    });
    if (fields.policy) await this.reconsider();
  }

  /** Changes the model, effort or mode. */
  changeSettings(wanted: Wanted): Promise<void> {
    this.#checkOpen();
    return this.supervisor.changeSettings(wanted);
  }

  /** Cancels a prompt, as `cancelInSession` says. */
  cancel(wanted: Cancel, by: string): Promise<Cancelled> {
    return cancelInSession(this.stored, this.supervisor, wanted, by);
  }

  /** Ends the agent and closes the session. Returns how many waiting prompts were dropped. */
  async close(by: string): Promise<number> {
    const { stored, supervisor } = this;
    const waiting = queuedIds(stored.db, stored.key);
    const why = new Failure("prompt.dropped", `${this.spec.name} was killed before the prompt ran`);
    const kill = (dropping: string[]) =>
      supervisor.stop(cancelledTurn(), (change) => {
        for (const promptId of dropping) dropPrompt(change, promptId, why);
        change.transition({ type: "killed", at: change.state.updatedAt });
      });
    stored.commit("ending", (change) => {
      callOffMove(change);
      // If it is opened again, its setup begins again.
      if (awaitsSetup(change.state)) change.state.setup = { ...change.state.setup!, phase: "due", offset: 0 };
      askToStop(change, by);
    });
    let ended;
    try {
      ended = kill(waiting);
    } catch (error) {
      if (!failedWith(error, "store.write_failed")) throw error;
      // A full disk has room to move one prompt at a time into the transcript.
      for (const promptId of waiting) stored.commit("ending", (change) => dropPrompt(change, promptId, why));
      ended = kill([]);
    }
    this.supervisor.runner.env = null;
    await ended;
    if (builtInHarness(this.spec.harness)?.deletesConversations) await supervisor.keepConversation();
    if (stored.state.native) await supervisor.takeBack(false);
    return waiting.length;
  }

  #find(promptId: string): PromptPosition | undefined {
    return findPrompt(this.stored.db, this.stored.key, promptId);
  }

  #checkOpen(): void {
    const { name } = this.spec;
    this.checkSettled();
    if (this.closed) {
      throw new Failure("session.closed", `${name} was killed; ensure opens it again`, { name });
    }
  }
}
