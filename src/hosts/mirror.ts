import type { Result } from "../protocol/methods.ts";
import type { Session } from "../protocol/shapes.ts";
import type { Database } from "../store/database.ts";
import { loadMirror, saveMirror } from "../store/mirrors.ts";
import { emptyDigest } from "../transcript/digest.ts";
import type { SessionWatcher } from "../sessions/sessions.ts";

/** A new or removed session is stored at once. Other changes wait this long, to be stored together. */
const SAVE_DELAY_MS = 1000;

/** This daemon's copy of a host's session list. It is stored, so that it outlasts the host being down. */
export class Mirror {
  #sessions = new Map<string, Session>();
  /**
   * The latest revision of each session on the present link, even of one that was just purged. Revisions from an
   * earlier link say nothing, because the host's clock may have gone back.
   */
  #revisions = new Map<string, number>();
  #cursor = 0;
  #saving?: ReturnType<typeof setTimeout>;
  #closed = false;
  /** The stored copy still has a session that the host no longer has. */
  #holdsRemoved = false;

  constructor(
    private readonly host: string,
    private readonly url: string,
    private readonly db: Database,
    private readonly watcher: SessionWatcher,
  ) {
    for (const session of loadMirror(db, host, url)) {
      // The first release stored its mirrors without a digest.
      this.#sessions.set(session.sessionId, { ...emptyDigest(), ...session });
    }
  }

  /** The revision up to which the host's changes have been taken in on the present link. */
  get cursor(): number {
    return this.#cursor;
  }

  /** The sessions as last heard of. */
  list(): Session[] {
    return [...this.#sessions.values()];
  }

  /** A new link has come up. */
  restart(): void {
    this.#revisions.clear();
    this.#cursor = 0;
  }

  /** Takes in the session that a call was about, so that the next list agrees with that call's answer. */
  noteResult(result: object): void {
    if (!isAboutSession(result)) return;
    if (result.purged) this.#notePurged(result.session);
    else this.#note(result.session);
  }

  #note(session: Session): void {
    // An unknown session from before the cursor has since been removed, or the changes would have brought it.
    const added = session.status !== "closed" && session.revision > this.#cursor;
    if (added || this.#sessions.has(session.sessionId)) this.#put(session);
  }

  /** Forgets a session that the host says it has purged. The stored copy is without it when this returns. */
  #notePurged({ sessionId, revision }: Session): void {
    this.#revisions.set(sessionId, revision);
    this.#remove([sessionId]);
  }

  /** Takes in a page of the host's changes. */
  apply({ sessions, ids, next }: Result<"changes">): void {
    for (const session of sessions) this.#put(session);
    this.#cursor = Math.max(this.#cursor, next);
    if (!ids) return;
    const listed = new Set(ids);
    for (const [id, revision] of this.#revisions) {
      if (!listed.has(id) && revision <= this.#cursor) this.#revisions.delete(id);
    }
    this.#remove([...this.#sessions.keys()].filter((id) => !listed.has(id)));
  }

  /** Stores what is unsaved. Nothing is stored afterwards, whatever answers still arrive. */
  close(): void {
    if (this.#saving !== undefined) this.#save();
    clearTimeout(this.#saving);
    this.#closed = true;
  }

  #put(session: Session): void {
    const { sessionId, revision } = session;
    if (this.#closed || revision <= (this.#revisions.get(sessionId) ?? -Infinity)) return;
    const before = this.#sessions.get(sessionId);
    this.#revisions.set(sessionId, revision);
    this.#sessions.set(sessionId, session);
    if (!before || worthStoring(before, session)) this.#saveSoon(before ? SAVE_DELAY_MS : 0);
    this.watcher(before, session);
  }

  #remove(ids: string[]): void {
    const removed = ids.flatMap((id) => this.#sessions.get(id) ?? []);
    if (this.#closed || removed.length === 0) return;
    for (const { sessionId } of removed) this.#sessions.delete(sessionId);
    // Not on a timer, because the text of a purged session must not stay in the home.
    this.#holdsRemoved = true;
    this.#save();
    for (const session of removed) this.watcher(session, undefined);
  }

  #saveSoon(ms: number): void {
    if (ms === 0) clearTimeout(this.#saving);
    if (ms === 0 || this.#saving === undefined) this.#saving = setTimeout(() => this.#save(), ms);
  }

  #save(): void {
    clearTimeout(this.#saving);
    this.#saving = undefined;
    try {
      saveMirror(this.db, this.host, this.url, this.list(), this.#holdsRemoved);
      this.#holdsRemoved = false;
    } catch {
      // It is only a copy, so no call fails for it. The stored one may hold a purged session, so try again.
      this.#saveSoon(SAVE_DELAY_MS);
    }
  }
}

function isAboutSession(result: object): result is { session: Session; purged?: boolean } {
  return "session" in result;
}

/** Whether the next daemon needs this change: to list the session, or not to notify of the same thing again. */
function worthStoring(before: Session, after: Session): boolean {
  const facts = ({ name, status, lastTurn, pending }: Session) =>
    JSON.stringify([name, status, lastTurn?.promptId, pending.map(({ id }) => id)]);
  return facts(before) !== facts(after);
}
