import type { Result } from "../protocol/methods.ts";
import type { Session } from "../protocol/shapes.ts";
import { refOf } from "../protocol/vocabulary.ts";
import type { Database } from "../sessions/database.ts";
import type { SessionWatcher } from "../sessions/sessions.ts";

/** A new session is stored at once. Other changes wait this long, to be stored together. */
const SAVE_DELAY_MS = 1000;

/** This daemon's copy of a host's session list. It is stored, so that it outlasts the host being down. */
export class Mirror {
  #sessions = new Map<string, Session>();
  /** Sessions heard of on the present link. Revisions from before it say nothing: a clock may have gone back. */
  #current = new Set<string>();
  #saving?: ReturnType<typeof setTimeout>;

  constructor(
    private readonly host: string,
    private readonly url: string,
    private readonly db: Database,
    private readonly watcher: SessionWatcher,
  ) {
    const row = db.get<{ sessions: string }>(
      "SELECT sessions FROM mirrors WHERE host = ? AND url = ?",
      host,
      url,
    );
    for (const session of JSON.parse(row?.sessions ?? "[]") as Session[]) {
      this.#sessions.set(session.sessionId, session);
    }
  }

  /** The sessions as last heard of. */
  list(): Session[] {
    return [...this.#sessions.values()];
  }

  /** A host's session as it is addressed from here. */
  address(session: Session): Session {
    return { ...session, host: this.host, ref: refOf(this.host, session.name) };
  }

  /** A new link has come up. */
  restart(): void {
    this.#current.clear();
  }

  /** Takes in a session that some answer carried, so that the next list agrees with that answer. */
  note(session: Session): void {
    if (session.status !== "closed" || this.#sessions.has(session.sessionId)) this.#put(session);
  }

  /** Takes in a page of the host's changes. */
  apply({ sessions, ids }: Result<"changes">): void {
    for (const session of sessions) this.#put(this.address(session));
    if (!ids) return;
    const listed = new Set(ids);
    for (const id of this.#sessions.keys()) if (!listed.has(id)) this.remove(id);
  }

  /** Forgets a session that the host no longer has. */
  remove(id: string): void {
    const before = this.#sessions.get(id);
    if (!this.#sessions.delete(id)) return;
    this.#current.delete(id);
    this.#saveSoon();
    this.watcher(before, undefined);
  }

  /** Stores the copy now, or with `forget` deletes it. */
  close(forget: boolean): void {
    if (this.#saving !== undefined) this.#save();
    if (forget) this.db.run("DELETE FROM mirrors WHERE host = ?", this.host);
  }

  #put(session: Session): void {
    const before = this.#sessions.get(session.sessionId);
    if (before && this.#current.has(session.sessionId) && before.revision >= session.revision) return;
    this.#current.add(session.sessionId);
    this.#sessions.set(session.sessionId, session);
    if (before?.status !== session.status || before.name !== session.name) {
      this.#saveSoon(before ? SAVE_DELAY_MS : 0);
    }
    this.watcher(before, session);
  }

  #saveSoon(ms = SAVE_DELAY_MS): void {
    if (ms === 0) clearTimeout(this.#saving);
    if (ms === 0 || this.#saving === undefined) this.#saving = setTimeout(() => this.#save(), ms);
  }

  #save(): void {
    clearTimeout(this.#saving);
    this.#saving = undefined;
    try {
      this.db.run("REPLACE INTO mirrors VALUES (?, ?, ?)", this.host, this.url, JSON.stringify(this.list()));
    } catch {
      // It is only a copy, and the host's next change tries again.
    }
  }
}
