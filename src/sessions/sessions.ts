import { endAgent } from "../agents/end_agent.ts";
import type { Environment } from "../agents/environment.ts";
import type { Offers } from "../agents/settings.ts";
import { Failure } from "../protocol/failure.ts";
import { LISTED_CLOSED_SESSIONS } from "../protocol/limits.ts";
import type { Session } from "../protocol/shapes.ts";
import { closest } from "../system/closest.ts";
import { isFormerName, rememberName } from "../store/former_names.ts";
import { checkTable } from "../store/integrity.ts";
import { Purger } from "../store/purger.ts";
import { removeLogLines } from "../system/daemon_log.ts";
import type { DaemonContext } from "./daemon_context.ts";
import { AgentWatch } from "./agent_watch.ts";
import type { Database } from "../store/database.ts";
import { Ledger, type SessionRow } from "./ledger.ts";
import { nextRevision } from "./revision.ts";
import { LiveSession } from "./live_session.ts";
import { removeOwnFolder } from "../workspace/own_folder.ts";
import { splitsNumber } from "./prefix.ts";
import { newRecord, type SessionSpec, summarize } from "./record.ts";
import { SearchIndex } from "../store/search_index.ts";

/** Turns are indexed for search this long after they end, together. */
const INDEX_DELAY_MS = 3000;
/** The timer behind the file watch, to which a killed keeper reports nothing. */
const TICK_MS = 1000;
/** Idle agents are looked at only this many at a tick, so that hundreds of them cost no CPU. */
const IDLE_PER_TICK = 5;
/** Longer than any call holds a session. */
const UNLOAD_MS = 600_000;
const LATEST_CLOSED =
  "SELECT key, id, record FROM sessions WHERE closed_at IS NOT NULL ORDER BY closed_at DESC";

/** Hears of a session's change. `before` is absent for a new one, and `after` for a removed one. */
export type SessionWatcher = (before: Session | undefined, after: Session | undefined) => void;

/** This daemon's sessions. Open ones are in memory; closed ones are loaded when they are named. */
export class Sessions {
  readonly index: SearchIndex;
  /** The revision at which the listed sessions last changed in number. */
  membershipRevision = nextRevision();
  #loaded = new Map<string, LiveSession>();
  #unindexed = new Set<number | null>();
  #unused = new Set<string>();
  #unloading = setInterval(() => this.#unload(), UNLOAD_MS);
  #ticking = setInterval(() => this.#tick(), TICK_MS);
  #idle = this.#loaded.values();
  /** Matches the log's lines about each session that was deleted since `finishPurges`. */
  #purgedInLog: string[] = [];
  readonly #watch: AgentWatch;
  readonly #purger: Purger;

  /** Adopts the agents that are running, and ends what is left of others. */
  constructor(
    private readonly db: Database,
    private readonly daemon: DaemonContext,
    private readonly watcher: SessionWatcher,
  ) {
    this.index = new SearchIndex(db);
    this.#watch = new AgentWatch(daemon.log);
    this.#purger = new Purger(db);
    Deno.mkdirSync(daemon.home.agents, { recursive: true, mode: 0o700 });
    for (const row of db.all<SessionRow>("SELECT key, record FROM sessions WHERE closed_at IS NULL")) {
      this.#load(row);
    }
    const report = (error: unknown) => daemon.log(`while adopting agents: ${error}`);
    const leftovers = [...Deno.readDirSync(daemon.home.agents)].map(({ name }) => name)
      .filter((id) => !this.#byColumn("id", id)?.record.run);
    // A damaged index hides rows without an error, and their agents are no leftovers.
    if (leftovers.length > 0) checkTable(db, "sessions");
    for (const id of leftovers) {
      (this.#loaded.get(id)?.sweep() ?? endAgent(`${daemon.home.agents}/${id}`, id)).catch(report);
    }
    for (const session of [...this.#loaded.values()]) {
      try {
        // Its start was never acknowledged, so nobody knows of it.
        if (session.record.life === "new") this.#discard(session).catch(report);
        else session.resume();
      } catch (error) {
        report(error);
      }
    }
    this.finishPurges().catch(report);
    // A migration or a repair leaves all of them to be indexed.
    this.#indexSoon(null);
  }

  /** The open sessions, and the latest closed ones or all of them. */
  list(allClosed = false): Session[] {
    const open = [...this.#loaded.values()].filter(({ record }) =>
      record.life !== "closed" && record.life !== "new"
    );
    const closed = allClosed
      ? this.db.all<SessionRow & { id: string }>(LATEST_CLOSED).map(({ id, record }) =>
        this.#loaded.get(id)?.ledger.summary ?? summarize(this.db.parse(record), 0)
      )
      : this.#latestClosed().map(({ ledger }) => ledger.summary);
    return [...open.map(({ ledger }) => ledger.summary), ...closed];
  }

  /** How many closed sessions a plain list leaves out. */
  omitted(): number {
    const { closed } = this.db.get<{ closed: number }>(
      "SELECT count(*) AS closed FROM sessions WHERE closed_at > ''",
    )!;
    return Math.max(0, closed - LISTED_CLOSED_SESSIONS);
  }

  /** How many agents are running. */
  agentCount(): number {
    return [...this.#loaded.values()].filter(({ runner }) => runner.link).length;
  }

  /** The session with exactly this name, even one that is still starting. */
  named(name: string): LiveSession | undefined {
    return this.#byColumn("name", name);
  }

  /** Whether the session has not been removed. */
  has(session: LiveSession): boolean {
    return this.#loaded.get(session.record.id) === session;
  }

  /** Finds a session by name, id or unique prefix. With `sharedOnly`, the others do not exist. */
  resolve(ref: string, sharedOnly: boolean): LiveSession {
    const visible = (session?: LiveSession) =>
      session && session.record.life !== "new" && (!sharedOnly || session.record.shared)
        ? session
        : undefined;
    const exact = visible(this.#use(ref)) ?? visible(this.named(ref)) ?? visible(this.#byColumn("id", ref));
    if (exact) return exact;
    // A word that has named a session may be typed again for it, and must not reach another.
    const wasName = this.named(ref) !== undefined || isFormerName(this.db, ref);
    let near: string | undefined;
    for (const column of ref === "" ? [] : ["name", "id"]) {
      const sql =
        `SELECT id FROM sessions WHERE ${column} > ?1 AND ${column} < ?1 || '~' AND shared >= ?2 LIMIT 6`;
      const matches = this.db.all<{ id: string }>(sql, ref, Number(sharedOnly))
        .flatMap(({ id }) => visible(this.#byColumn("id", id)) ?? []);
      const names = matches.map(({ record }) => record.name);
      if (names.length === 0) continue;
      if (wasName || column === "name" && names.every((name) => splitsNumber(ref, name))) {
        near = names[0];
        break;
      }
      if (matches.length === 1) return matches[0]!;
      throw new Failure("session.ambiguous", `"${ref}" could mean ${names.join(", ")}`, { names });
    }
    near ??= closest(
      ref,
      this.list().filter(({ shared }) => shared || !sharedOnly).map(({ name }) => name),
    );
    throw new Failure(
      "session.not_found",
      `there is no session "${ref}"${near ? `; did you mean "${near}"?` : ""}`,
    );
  }

  /** Starts a session. One whose agent does not come up leaves nothing behind. */
  async create(spec: SessionSpec, env: Environment | null): Promise<LiveSession> {
    this.#checkFree(spec.name);
    if (this.#byColumn("id", spec.id)) throw new Failure("rpc.invalid_params", "that startId has been used");
    const session = this.#load(Ledger.insert(this.db, newRecord(spec)));
    try {
      await session.start(env);
    } catch (error) {
      await this.#discard(session);
      throw error;
    }
    this.#announce(undefined, session.ledger.summary);
    return session;
  }

  /** Renames a session, unless the name is in use. */
  rename(session: LiveSession, name: string): void {
    if (name === session.record.name) return;
    this.#checkFree(name);
    session.ledger.commit((record) => {
      rememberName(this.db, record.name);
      record.name = name;
    }, "synced");
  }

  /** Gives up the start of the session with this id, if one is under way. It then leaves nothing behind. */
  async abortStart(id: string): Promise<void> {
    const session = this.#loaded.get(id);
    if (session?.record.life === "new") await session.abortStart();
  }

  /** Deletes a closed session. Returns its own folder if that was kept. Follow it with `finishPurges`. */
  async purge(session: LiveSession): Promise<string | null> {
    // It may be in the middle of being opened again.
    await session.settled();
    if (session.record.life !== "closed" || !this.has(session)) return null;
    this.#erase(session);
    this.#announce(session.ledger.summary, undefined);
    return await this.#removeFolder(session);
  }

  /** Deletes what is left of the purged sessions, from the database's files and from the log. */
  async finishPurges(): Promise<void> {
    await this.#purger.finish();
    const patterns = this.#purgedInLog.splice(0);
    if (patterns.length > 0) removeLogLines(this.daemon.home.log, new RegExp(patterns.join("|")));
  }

  /** Wakes every call that waits on a session. */
  wakeAll(): void {
    for (const session of this.#loaded.values()) session.ledger.changed.notify();
  }

  /** What the latest session of a harness offered. */
  latestOffers(harness: string): Offers {
    const sql = "SELECT offers FROM offers WHERE harness = ? ORDER BY session DESC LIMIT 1";
    return this.db.parse(this.db.get<{ offers: string }>(sql, harness)?.offers ?? "{}");
  }

  /** Ends every agent. The sessions stay, stopped. */
  async endAgents(): Promise<void> {
    await Promise.all([...this.#loaded.values()].map((session) => session.halt()));
  }

  /** Stops reading from the agents, which run on. */
  close(): void {
    clearInterval(this.#unloading);
    clearInterval(this.#ticking);
    this.#watch.close();
  }

  #tick(): void {
    const due = [...this.#loaded.values()].filter((session) => session.active);
    for (let looked = 0; looked < IDLE_PER_TICK;) {
      const session = this.#idle.next().value;
      if (!session) {
        this.#idle = this.#loaded.values();
        break;
      }
      if (session.runner.link && !session.active && ++looked) due.push(session);
    }
    for (const session of this.db.damage ? [] : due) {
      try {
        session.tick();
      } catch (error) {
        this.daemon.log(`while looking after agents: ${error}`);
      }
    }
  }

  #checkFree(name: string): void {
    if (this.named(name)) throw new Failure("name.taken", `the name "${name}" is in use`);
  }

  #latestClosed(): LiveSession[] {
    const sql =
      `SELECT id FROM sessions WHERE closed_at > '' ORDER BY closed_at DESC LIMIT ${LISTED_CLOSED_SESSIONS}`;
    return this.db.all<{ id: string }>(sql).map(({ id }) => this.#byColumn("id", id)!);
  }

  #byColumn(column: "id" | "name", value: string): LiveSession | undefined {
    const id = column === "id"
      ? value
      : this.db.get<{ id: string }>("SELECT id FROM sessions WHERE name = ?", value)?.id;
    if (id === undefined || this.#loaded.has(id)) return this.#use(id ?? "");
    const row = this.db.get<SessionRow>("SELECT key, record FROM sessions WHERE id = ?", id);
    return row && this.#load(row);
  }

  #use(id: string): LiveSession | undefined {
    this.#unused.delete(id);
    return this.#loaded.get(id);
  }

  /** Lets go of the closed sessions that nobody has named since last time. */
  #unload(): void {
    const closed = (id: string) => this.#loaded.get(id)?.record.life === "closed";
    for (const id of this.#unused) if (closed(id)) this.#loaded.delete(id);
    this.#unused = new Set([...this.#loaded.keys()].filter(closed));
  }

  #load(row: SessionRow): LiveSession {
    const ledger: Ledger = new Ledger(this.db, row, (before) => {
      if (ledger.record.life === "new" || !this.has(session)) return;
      if (before.lastTurn?.promptId !== ledger.summary.lastTurn?.promptId) this.#indexSoon(ledger.key);
      this.#announce(before, ledger.summary);
    });
    const session = new LiveSession(ledger, this.daemon, this.#watch);
    this.#loaded.set(ledger.record.id, session);
    return session;
  }

  #announce(before: Session | undefined, after: Session | undefined): void {
    const standing = (session?: Session) => session && `${session.status === "closed"} ${session.shared}`;
    if (standing(before) !== standing(after)) this.membershipRevision = nextRevision();
    this.watcher(before, after);
  }

  /** With null, every session that is behind. */
  #indexSoon(key: number | null): void {
    if (this.#unindexed.size === 0) {
      setTimeout(() => {
        const keys = [...this.#unindexed];
        this.index.catchUp(keys.every((key) => key !== null) ? keys : undefined).catch((error) =>
          this.daemon.log(`while indexing: ${error}`)
        );
        this.#unindexed.clear();
      }, INDEX_DELAY_MS);
    }
    this.#unindexed.add(key);
  }

  async #discard(session: LiveSession): Promise<void> {
    const { id } = session.record;
    this.#erase(session);
    await endAgent(`${this.daemon.home.agents}/${id}`, id);
    await this.#removeFolder(session);
    await this.#purger.finish();
  }

  #removeFolder({ record, runner }: LiveSession): Promise<string | null> {
    return removeOwnFolder(record, {
      openSessions: () =>
        [...this.#loaded.values()].map((other) => other.record).filter(({ life }) => life !== "closed"),
      environment: () => runner.environment(),
    });
  }

  #erase(session: LiveSession): void {
    const { id, name, life } = session.record;
    this.#purger.begin(session.ledger.key, name);
    // The first release's lines have only the name. Why a start failed stays in the log.
    if (life !== "new") this.#purgedInLog.push(`\\[${id}\\]|Z ${RegExp.escape(name)}: (?!\\[)`);
    this.#loaded.delete(session.record.id);
    session.ledger.changed.notify();
  }
}
