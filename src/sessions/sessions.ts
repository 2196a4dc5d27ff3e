import { endAgent, holderOf } from "../agents/end_agent.ts";
import type { Environment } from "../agents/environment.ts";
import type { Offers } from "../agents/settings.ts";
import { Failure } from "../protocol/failure.ts";
import { LISTED_CLOSED_SESSIONS } from "../protocol/limits.ts";
import type { Session } from "../protocol/shapes.ts";
import type { Database } from "../store/database.ts";
import { isFormerName, rememberName } from "../store/former_names.ts";
import { Purger } from "../store/purger.ts";
import { SearchIndex } from "../store/search_index.ts";
import * as rows from "../store/session_rows.ts";
import { removeLogLines } from "../system/daemon_log.ts";
import type { KeptFolder } from "../workspace/own_folder.ts";
import { interrupted } from "./agent_ending.ts";
import { AgentWatch } from "./agent_watch.ts";
import type { SessionContext } from "./daemon_context.ts";
import { runOf } from "./life.ts";
import { LiveSession } from "./live_session.ts";
import { matchPrefix } from "./prefix.ts";
import { type SessionSpec, summarize } from "./record.ts";
import { nextRevision } from "./revision.ts";
import { builtInHarness } from "../agents/harnesses.ts";
import { entryAt } from "../system/paths.ts";
import { removeIfPresent } from "../system/files.ts";
import { removeAttachments } from "../workspace/attachments_folder.ts";
import { type Origin, StoredSession } from "./stored_session.ts";

/** How often agents are polled, because a killed keeper causes no file event. */
const TICK_MS = 1000;
/** Idle agents are looked at this many a tick on average, so that hundreds of them cost no CPU. */
const IDLE_PER_TICK = 3;
/** Where there are many, that is done this many at a time: after a second's rest the first look costs the most. */
const IDLE_AT_ONCE = 30;
/** A closed session that nobody has named for this long leaves memory. No call holds a session for so long. */
const UNLOAD_MS = 600_000;

/** Hears of a session's change. `before` is absent for a new one, and `after` for a removed one. */
export type SessionWatcher = (before: Session | undefined, after: Session | undefined) => void;

/** This daemon's sessions. Open ones are in memory; closed ones are loaded when they are named. */
export class Sessions {
  readonly index: SearchIndex;
  /** The revision at which the listed sessions last changed in number. */
  membershipRevision = nextRevision();
  readonly #loaded = new Map<string, LiveSession>();
  #unused = new Set<string>();
  /** The ids of the names that have lately been used, to spare most calls a query. An entry may be out of date. */
  readonly #ids = new Map<string, string>();
  /** The idle agents that have yet to be looked at in this round, and how many looks the ticks have saved up. */
  readonly #idle = { waiting: [] as LiveSession[], looks: 0 };
  /** How the log names a session that is being purged, where that is not by its id; null if its lines are to stay. */
  readonly #namesInLog = new Map<string, string | null>();
  readonly #timers = [setInterval(() => this.#unload(), UNLOAD_MS), setInterval(() => this.#tick(), TICK_MS)];
  readonly #watch: AgentWatch;
  readonly #purger: Purger;

  /** Adopts the agents that are running, and ends what is left of others. */
  constructor(
    private readonly db: Database,
    private readonly daemon: SessionContext,
    private readonly watcher: SessionWatcher,
  ) {
    this.index = new SearchIndex(db, daemon.log);
    this.#watch = new AgentWatch(daemon.log);
    this.#purger = new Purger(db, (ids) => this.#removeFromLog(ids));
    Deno.mkdirSync(daemon.home.agents, { recursive: true, mode: 0o700 });
    for (const row of rows.openSessionRows(db)) this.#load(row);
    const report = (error: unknown) => daemon.log(`while adopting agents: ${error}`);
    this.#endLeftovers().catch(report);
    db.checkUndamaged();
    for (const session of [...this.#loaded.values()]) {
      try {
        if (session.isNew) this.#discard(session).catch(report);
        else session.supervisor.resume();
      } catch (error) {
        report(error);
      }
    }
    this.finishPurges([]).catch(report);
    // A migration or a repair leaves all of them to be indexed.
    this.index.schedule("all");
  }

  /** The open sessions, and the latest closed ones or all of them. */
  list(allClosed = false): Session[] {
    const { db } = this;
    const closed = allClosed
      ? rows.closedSessionRows(db).map(({ id, spec, state }) =>
        this.#loaded.get(id)?.summary ?? summarize({ spec: db.parse(spec), state: db.parse(state) }, 0)
      )
      : rows.latestClosedIds(db, LISTED_CLOSED_SESSIONS).flatMap((id) => this.#byId(id)?.summary ?? []);
    return [...this.open().map(({ summary }) => summary), ...closed];
  }

  /** The open sessions. */
  open(): LiveSession[] {
    return [...this.#loaded.values()].filter((session) => !session.closed && !session.isNew);
  }

  /** Answers the waiting requests that the config now decides. */
  reconsider(): void {
    for (const session of this.open()) {
      session.reconsider().catch((error) => this.daemon.log(`while applying the rules: ${error}`));
    }
  }

  /** The session with this id, even one that is still starting. */
  withId(id: string): LiveSession | undefined {
    return this.#byId(id);
  }

  /** How many closed sessions a plain list leaves out. */
  omitted(): number {
    return Math.max(0, rows.countClosed(this.db) - LISTED_CLOSED_SESSIONS);
  }

  /** How many agents are running. */
  agentCount(): number {
    return [...this.#loaded.values()].filter(({ supervisor }) => supervisor.runner.connection).length;
  }

  /** The session with exactly this name, even one that is still starting. */
  named(name: string): LiveSession | undefined {
    const known = this.#use(this.#ids.get(name) ?? "");
    if (known?.spec.name === name) return known;
    const id = rows.idOfName(this.db, name);
    if (id === undefined) return undefined;
    this.#ids.set(name, id);
    return this.#byId(id);
  }

  /** The open session that holds one of an agent's conversations, even one that is still starting or being opened again. */
  holderOf(harness: string, conversationId: string): LiveSession | undefined {
    return this.#loaded.values().find((session) =>
      // Two harnesses may run the same agent, but a short id may just be a count.
      session.conversationId === conversationId &&
      (session.spec.harness === harness || conversationId.length >= 16) &&
      (!session.closed || session.supervisor.active)
    );
  }

  /** @throws {Failure} When an open session holds the conversation, which must never have two writers. */
  checkUnheld(harness: string, conversationId: string | null = null, reopened?: LiveSession): void {
    const holder = conversationId === null ? undefined : this.holderOf(harness, conversationId);
    // Sessions that each began their own conversation share none, even if their agent gave both the same id.
    if (!holder || holder === reopened || reopened && !reopened.spec.resumed && !holder.spec.resumed) return;
    const { name } = holder.spec;
    throw new Failure("conversation.in_use", `the session ${name} holds the conversation ${conversationId}`, {
      name,
    });
  }

  /** Whether the session has not been removed. */
  has(session: LiveSession): boolean {
    return this.#loaded.get(session.spec.id) === session;
  }

  /** Finds a session by name, id or unique prefix. With `sharedOnly`, the others do not exist. */
  resolve(ref: string, sharedOnly: boolean): LiveSession {
    const visible = (session?: LiveSession) =>
      session && !session.isNew && (!sharedOnly || session.spec.shared) ? session : undefined;
    return visible(this.#use(ref)) ?? visible(this.named(ref)) ?? visible(this.#byId(ref)) ??
      matchPrefix(ref, {
        wasName: this.named(ref) !== undefined || isFormerName(this.db, ref),
        withPrefix: (column) =>
          rows.idsWithPrefix(this.db, column, ref, sharedOnly).flatMap((id) => visible(this.#byId(id)) ?? []),
        names: () => this.list().filter(({ shared }) => shared || !sharedOnly).map(({ name }) => name),
      });
  }

  /** Starts a session. One whose agent does not come up leaves nothing behind. */
  async create(spec: SessionSpec, env: Environment | null, origin: Origin = {}): Promise<LiveSession> {
    this.#checkFree(spec.name);
    this.checkUnheld(spec.harness, origin.conversationId);
    if (this.#byId(spec.id)) throw new Failure("rpc.invalid_params", "that startId has been used");
    const session = this.#load(StoredSession.insert(this.db, spec, origin));
    try {
      if (origin.events) await session.stored.appendAll(origin.events);
      await origin.fill?.(session.stored);
      await session.start(env);
    } catch (error) {
      await this.#discard(session);
      throw error;
    }
    this.#announce(undefined, session.summary);
    if (origin.events || origin.fill) this.index.schedule(session.stored.key);
    // Its caller is told of the setup command's request, and its first prompt finds that waiting.
    if (origin.setup) await session.supervisor.settled();
    return session;
  }

  /** Renames a session, unless the name is in use. */
  rename(session: LiveSession, name: string): void {
    if (name === session.spec.name) return;
    this.#checkFree(name);
    session.stored.commit("synced", (change) => {
      rememberName(change.tx, change.spec.name);
      change.updateSpec({ name });
    });
  }

  /** Gives up the start of the session with this id, if one is under way. It then leaves nothing behind. */
  async abortStart(id: string, sharedOnly: boolean): Promise<void> {
    const session = this.#loaded.get(id);
    if (session?.isNew && (session.spec.shared || !sharedOnly)) {
      await session.supervisor.stop(interrupted("its start was given up"));
    }
  }

  /**
   * Deletes a closed session, unless it has work that has not come back and is not to be discarded. `kept` is its own
   * folder, if that stays. Follow it with `finishPurges`.
   */
  async purge(
    session: LiveSession,
    discard = false,
  ): Promise<{ kept?: KeptFolder | null; unreturned?: string }> {
    // It may be in the middle of being opened again.
    await session.supervisor.settled();
    if (!session.closed || !this.has(session)) return {};
    const { lastSeq } = session.summary;
    const unreturned = discard ? null : await session.folder.unreturned();
    if (unreturned !== null && !session.summary.movedTo) return { unreturned };
    await session.supervisor.settled();
    if (!session.closed || !this.has(session) || session.summary.lastSeq !== lastSeq) return {};
    this.#removeFiles(session);
    using _doomed = unreturned === null ? session.folder.markDoomed(discard) : null;
    // The first release's lines have only the name.
    this.#erase(session, session.spec.name);
    this.#announce(session.summary, undefined);
    return { kept: await this.removeFolder(session, discard) };
  }

  /** Removes the folder that acpmux made for a session that is closed or gone. Returns it if it was kept. */
  removeFolder(session: LiveSession, discard: boolean): Promise<KeptFolder | null> {
    const openSessions = () =>
      [...this.#loaded.values()].filter(({ closed }) => !closed).map(({ spec }) => spec);
    return session.folder.remove({ discard, openSessions }, !this.has(session));
  }

  /** Deletes what is left of these purged sessions, from the database's files and from the log. */
  finishPurges(ids: string[]): Promise<void> {
    return this.#purger.finish(ids);
  }

  /** Wakes every call that waits on a session. */
  wakeAll(): void {
    for (const session of this.#loaded.values()) session.changed.notify();
  }

  /** What the latest session of a harness offered. */
  latestOffers(harness: string): Offers {
    return rows.latestOffers(this.db, harness);
  }

  /** Ends every agent. The sessions stay, stopped. */
  async endAgents(): Promise<void> {
    await Promise.all([...this.#loaded.values()].map(({ supervisor }) => supervisor.halt()));
  }

  /** Ends the agents whose folders have been deleted, since no later daemon could reach them. */
  async endUnreachableAgents(): Promise<void> {
    const unreachable = [...this.#loaded.values()].filter(({ supervisor }) =>
      supervisor.runner.isUnreachable()
    );
    await Promise.all(unreachable.map(({ supervisor }) => supervisor.halt()));
  }

  /** Stops reading from the agents, which run on. */
  close(): void {
    this.#timers.forEach(clearInterval);
    this.index.close();
    this.#watch.close();
  }

  /** Ends the agents that no session names. */
  async #endLeftovers(): Promise<void> {
    const { agents } = this.daemon.home;
    const holders = new Set(
      this.open().filter(({ summary }) => summary.asleep).map(({ spec }) => holderOf(spec.id)),
    );
    const leftovers = [...Deno.readDirSync(agents)].map(({ name }) => name).filter((id) => {
      if (holders.has(id)) return false;
      const session = this.#byId(id);
      return !session || !runOf(session.stored.life);
    });
    // A damaged index hides rows without an error, and their agents are no leftovers.
    if (leftovers.length > 0) this.db.checkTable("sessions");
    await Promise.all(
      leftovers.map((id) =>
        this.#loaded.get(id)?.supervisor.endLeftovers() ?? endAgent(`${agents}/${id}`, id)
      ),
    );
  }

  #tick(): void {
    const due = new Set(this.#idleDue());
    for (const session of this.#loaded.values()) if (session.supervisor.active) due.add(session);
    for (const { supervisor } of this.db.damage ? [] : due) {
      try {
        supervisor.tick();
      } catch (error) {
        this.daemon.log(`while looking after agents: ${error}`);
      }
    }
  }

  #idleDue(): LiveSession[] {
    const idle = this.#idle;
    const hasAgent = (session: LiveSession) => this.has(session) && session.supervisor.runner.connection;
    if (idle.waiting.length === 0) idle.waiting = [...this.#loaded.values()].filter(hasAgent);
    if ((idle.looks += IDLE_PER_TICK) < Math.min(idle.waiting.length, IDLE_AT_ONCE)) return [];
    idle.looks = 0;
    return idle.waiting.splice(0, IDLE_AT_ONCE).filter(hasAgent);
  }

  #checkFree(name: string): void {
    if (this.named(name)) throw new Failure("name.taken", `the name "${name}" is in use`);
  }

  #byId(id: string): LiveSession | undefined {
    if (this.#loaded.has(id)) return this.#use(id);
    const row = rows.sessionRow(this.db, id);
    return row && this.#load(row);
  }

  #use(id: string): LiveSession | undefined {
    this.#unused.delete(id);
    return this.#loaded.get(id);
  }

  /** Lets go of the closed sessions that nobody has named since last time. */
  #unload(): void {
    const closed = (id: string) => this.#loaded.get(id)?.closed;
    this.#ids.clear();
    for (const id of this.#unused) if (closed(id)) this.#loaded.delete(id);
    this.#unused = new Set([...this.#loaded.keys()].filter(closed));
  }

  #load(row: rows.SessionRow): LiveSession {
    const session: LiveSession = new LiveSession(this.db, row, this.daemon, this.#watch, (before) => {
      if (session.isNew || !this.has(session)) return;
      if (before.lastTurn?.promptId !== session.summary.lastTurn?.promptId) this.index.schedule(row.key);
      this.#announce(before, session.summary);
    });
    this.#loaded.set(row.id, session);
    return session;
  }

  #announce(before: Session | undefined, after: Session | undefined): void {
    const membership = (session?: Session) => session && `${session.status === "closed"} ${session.shared}`;
    if (membership(before) !== membership(after)) this.membershipRevision = nextRevision();
    this.watcher(before, after);
  }

  /** Removes a session whose start was never acknowledged. Why it failed stays in the log. */
  async #discard(session: LiveSession): Promise<void> {
    const { id } = session.spec;
    this.#erase(session, null);
    await endAgent(`${this.daemon.home.agents}/${id}`, id);
    await this.removeFolder(session, session.spec.copy !== undefined);
    await this.finishPurges([id]);
  }

  /** This comes before the session's row goes, because nothing else would lead a later daemon to these files. */
  #removeFiles({ spec, conversationId, stored: { state } }: LiveSession): void {
    removeAttachments(spec, this.daemon.log);
    removeIfPresent(`${this.daemon.home.uploads}/${spec.id}`);
    removeIfPresent(`${this.daemon.home.drafts}/${spec.id}`);
    for (const end of ["", ".next"]) removeIfPresent(`${this.daemon.home.conversations}/${spec.id}${end}`);
    if (conversationId === null || spec.resumed || this.holderOf(spec.harness, conversationId)) return;
    const file = builtInHarness(spec.harness)?.conversationFile?.(
      state.environment?.variables ?? {},
      conversationId,
    );
    if (file !== undefined && entryAt(file)) removeIfPresent(file);
  }

  #erase({ stored, spec, changed }: LiveSession, nameInLog: string | null): void {
    this.#purger.begin(stored.key, spec);
    this.#namesInLog.set(spec.id, nameInLog);
    this.#loaded.delete(spec.id);
    changed.notify();
  }

  #removeFromLog(ids: string[]): void {
    const gone = new Set(ids.filter((id) => this.#namesInLog.get(id) !== null));
    const names = new Set(ids.map((id) => this.#namesInLog.get(id)));
    for (const id of ids) this.#namesInLog.delete(id);
    removeLogLines(this.daemon.home.log, (line) => {
      const [, name, id] = /^\S+ (\S+): (?:\[([^\]]+)\] )?/.exec(line) ?? [];
      return id === undefined ? name !== undefined && names.has(name) : gone.has(id);
    });
  }
}
