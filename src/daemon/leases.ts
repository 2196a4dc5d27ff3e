/**
 * Sessions that are removed when the process that started them ends: those of `run --rm`, and those whose caller
 * ended before the start was answered. The caller's own daemon holds the lease, also for a session on a host, and looks at the
 * process, not its connection. So a restart of a daemon, a dropped link or a sleeping machine removes nothing.
 */
import { failedWith, messageOf } from "../protocol/failure.ts";
import { stableRef } from "../client/follow.ts";
import type { Api, Result, Start } from "../protocol/methods.ts";
import { refOf, splitRef } from "../protocol/vocabulary.ts";
import type { Database } from "../store/database.ts";
import { sessionIdFor } from "../sessions/session_id.ts";
import { deleteLease, type Lease, loadLeases, saveLease } from "../store/leases.ts";
import type { Log } from "../system/daemon_log.ts";
import { bootId, identify, isAlive } from "../system/processes.ts";

/** A session whose start was never answered may still be starting. It is looked for at this many sweeps. */
const UNCONFIRMED_SWEEPS = 120;

/** Where leases are kept across restarts. */
export interface LeaseStore {
  load(): Lease[];
  save(lease: Lease): void;
  delete(id: string): void;
  /** Runs a write that may use the space which is kept for a full disk. */
  withReserve(write: () => void): void;
}

/** The leases in a daemon's database. */
export function leaseStore(db: Database): LeaseStore {
  return {
    load: () => loadLeases(db),
    save: (lease) => saveLease(db, lease),
    delete: (id) => deleteLease(db, id),
    withReserve: (write) => db.withReserve(write),
  };
}

/** What leases need of the daemon. */
export interface LeaseContext {
  /** Calls this daemon as a local caller. */
  api: Api;
  /** Whether a host is in the config but cannot be asked now. */
  isDown(host: string): boolean;
  log: Log;
}

interface HeldLease extends Lease {
  /** Its start has not returned yet. */
  starting?: boolean;
  removing?: boolean;
  sweeps?: number;
}

/** This daemon's leases. */
export class Leases {
  readonly #held: Set<HeldLease>;
  /** The leases that have ended but are still stored. A later daemon would act on them. */
  readonly #dropped = new Set<string>();
  #failing = false;

  constructor(
    private readonly store: LeaseStore,
    private readonly context: LeaseContext,
    private readonly processes = { bootId, identify, isAlive },
  ) {
    this.#held = new Set(store.load());
  }

  /** Runs a local caller's start under the lease that it asks for, if any. */
  async start(
    params: Start,
    pid: number | null,
    callerGone: AbortSignal,
    start: (params: Start, signal: AbortSignal) => Promise<Result<"start">>,
  ): Promise<Result<"start">> {
    const owner = params.lease && !params.ensure && pid !== null ? this.processes.identify(pid) : null;
    if (!owner || !params.lease) return this.#releaseIfAnswered(await start(params, callerGone), callerGone);
    const startId = crypto.randomUUID();
    const session = refOf(params.host, sessionIdFor(startId));
    const lease = this.#add({
      id: crypto.randomUUID(),
      session,
      kind: params.lease,
      owner,
      boot: this.processes.bootId(),
      confirmed: false,
    });
    lease.starting = true;
    try {
      // The start goes on even if the caller leaves, because a host of the first release tells the id only in its answer.
      const started = await start({ ...params, startId }, new AbortController().signal);
      Object.assign(lease, { session: stableRef(started.session), confirmed: true });
      if (lease.kind === "always" || callerGone.aborted) this.#writeOrLog(() => this.store.save(lease));
      return this.#releaseIfAnswered(started, callerGone);
    } catch (error) {
      const mayHaveRun = failedWith(error, "host.link_lost");
      // A caller of `new` who is told that it may have run will look for the session, so that one is kept.
      if (!mayHaveRun || lease.kind === "unanswered" && !callerGone.aborted) this.#drop(lease);
      throw error;
    } finally {
      lease.starting = false;
      if (callerGone.aborted) this.sweep();
    }
  }

  /** Leases a session that the process `pid` has started by another way than this daemon. */
  add(session: string, pid: number | null): void {
    const owner = pid === null ? null : this.processes.identify(pid);
    if (owner) {
      this.#add({
        id: crypto.randomUUID(),
        session,
        kind: "always",
        owner,
        boot: this.processes.bootId(),
        confirmed: true,
      });
    }
  }

  /** Removes the sessions whose owners have ended. */
  async sweep(): Promise<void> {
    this.#deleteDropped();
    const removals: Promise<unknown>[] = [];
    for (const lease of this.#held) {
      const { host } = splitRef(lease.session);
      if (lease.removing || lease.boot === this.processes.bootId() && this.processes.isAlive(lease.owner)) {
        continue;
      }
      if (host !== null && this.context.isDown(host)) continue;
      lease.removing = true;
      removals.push(this.#remove(lease).finally(() => lease.removing = false));
    }
    await Promise.all(removals);
  }

  /** Once any caller has been told of a session, it is no longer removed for an unanswered start. */
  #releaseIfAnswered(started: Result<"start">, callerGone: AbortSignal): Result<"start"> {
    for (const lease of callerGone.aborted ? [] : this.#held) {
      if (lease.kind === "unanswered" && lease.session === stableRef(started.session)) this.#drop(lease);
    }
    return started;
  }

  async #remove(lease: HeldLease): Promise<void> {
    const { api, log } = this.context;
    const { session, starting, confirmed } = lease;
    try {
      const keep = lease.kind === "unanswered" && await this.#isInUse(session);
      if (!keep && this.#held.has(lease)) await api("kill", { session, purge: true });
    } catch (error) {
      if (!failedWith(error, "host.unknown")) {
        const missing = failedWith(error, "session.not_found");
        lease.sweeps = (lease.sweeps ?? 0) + 1;
        if (!missing && lease.sweeps === 1) {
          log(`cannot remove a session whose client has ended: ${messageOf(error)}`);
        }
        if (!missing || starting || !confirmed && lease.sweeps < UNCONFIRMED_SWEEPS) return;
      }
    }
    this.#drop(lease);
  }

  /** Whether somebody has found the session and prompted it. */
  async #isInUse(ref: string): Promise<boolean> {
    try {
      const { session } = await this.context.api("info", { session: ref });
      return session.lastTurn !== null || session.promptId !== null || session.queued > 0;
    } catch (error) {
      if (failedWith(error, "session.not_found")) return false;
      throw error;
    }
  }

  #add(lease: HeldLease): HeldLease {
    // A start on a host must work though this machine's disk is full. The lease is then held in memory only.
    this.#writeOrLog(() => this.store.save(lease));
    this.#held.add(lease);
    return lease;
  }

  #drop(lease: HeldLease): void {
    if (this.#held.delete(lease)) this.#dropped.add(lease.id);
    this.#deleteDropped();
  }

  #deleteDropped(): void {
    for (const id of this.#dropped) {
      if (this.#writeOrLog(() => this.store.delete(id))) this.#dropped.delete(id);
    }
  }

  /** The start's own outcome must not be hidden by a store that fails now. */
  #writeOrLog(write: () => void): boolean {
    try {
      this.store.withReserve(write);
      this.#failing = false;
      return true;
    } catch (error) {
      if (!this.#failing) this.context.log(`cannot store a lease: ${messageOf(error)}`);
      this.#failing = true;
      return false;
    }
  }
}
