/** What is kept about each host for when it is down: when it was last heard, and its sessions' last replies. */
import type { Host } from "../../hosts/host.ts";
import type { Hosts } from "../../hosts/hosts.ts";
import type { DaemonContext } from "../../sessions/daemon_context.ts";
import type { Result } from "../../protocol/methods.ts";
import type { Session } from "../../protocol/shapes.ts";
import { readIfPresent, removeIfPresent } from "../../system/files.ts";
import { entryAt } from "../../system/paths.ts";
import { entriesIn } from "../../system/strict_paths.ts";
import { delay } from "../../system/waiting.ts";

/** A session's reply is fetched at once, and then this often at most. */
const FETCH_PAUSE_MS = 1000;
/** While a link is up, that is noted this often, for a daemon that is killed. */
const NOTE_MS = 60_000;

type LastReply = NonNullable<Result<"reply">["turn"]>;

/** A folder for each host. It is only a copy, so no call fails for it. */
export class Heard {
  readonly #fetching = new Set<string>();
  /** For each link that was up at the last look, when that was noted. */
  readonly #noted = new Map<string, number>();

  constructor(private readonly services: () => DaemonContext & { hosts: Hosts }) {}

  /** Hears of a change in a host's session. */
  changed(before: Session | undefined, after: Session | undefined): void {
    if (!after && before?.host) this.#attempt(() => removeIfPresent(this.#file(before)));
    if (!after?.host || !after.lastTurn) return;
    if (after.lastTurn.promptId !== before?.lastTurn?.promptId) this.#fetch(after.host, after.sessionId);
  }

  /** Notes the links that are up or have just gone down, and catches up with one that is new. */
  look(): void {
    for (const host of this.services().hosts.all()) {
      const noted = this.#noted.get(host.name);
      if (noted === undefined ? !host.connected : host.connected && performance.now() - noted < NOTE_MS) {
        continue;
      }
      this.#attempt(() =>
        this.#write(`${this.#folder(host.name)}/heard`, new Date(host.heardAt).toISOString())
      );
      if (host.connected) this.#noted.set(host.name, performance.now());
      else this.#noted.delete(host.name);
      if (noted === undefined) this.#attempt(() => this.#catchUp(host));
    }
  }

  /** Deletes what is kept of the hosts that are no longer in the config. */
  forgetOthers(): void {
    const { home, config } = this.services();
    for (const { name } of config.problem ? [] : entriesIn(home.heard)) {
      if (!Object.hasOwn(config.current.peers, name)) {
        this.#attempt(() => removeIfPresent(this.#folder(name)));
      }
    }
  }

  /** When a host was last heard, and the last reply that is kept of one of its sessions. */
  about(host: Host, session: Session): { heardAt: string; turn?: LastReply } {
    const noted = Date.parse(readIfPresent(`${this.#folder(host.name)}/heard`) ?? "");
    return {
      heardAt: new Date(host.heardAt || noted || Date.parse(session.updatedAt)).toISOString(),
      turn: this.#read(session),
    };
  }

  #catchUp(host: Host): void {
    const sessions = host.sessions();
    const wanted = new Set([
      `${this.#folder(host.name)}/heard`,
      ...sessions.map((session) => this.#file(session)),
    ]);
    for (const { name } of entriesIn(this.#folder(host.name))) {
      const path = `${this.#folder(host.name)}/${name}`;
      if (!wanted.has(path)) removeIfPresent(path);
    }
    for (const session of sessions) {
      if (session.lastTurn && !entryAt(this.#file(session))) this.#fetch(host.name, session.sessionId);
    }
  }

  async #fetch(name: string, id: string): Promise<void> {
    const key = `${name}/${id}`;
    if (this.#fetching.has(key)) return;
    this.#fetching.add(key);
    try {
      let asked: string | undefined;
      for (;; await delay(FETCH_PAUSE_MS)) {
        const host = this.services().hosts.named(name);
        const wanted = host.lastHeardOf(id)?.lastTurn?.promptId;
        if (wanted === undefined || wanted === asked || !host.connected || host.route.firstRelease) return;
        asked = wanted;
        const { session, turn } = await host.call("reply", { session: id });
        // It may have been purged meanwhile, and then no text of it may stay.
        if (turn && host.lastHeardOf(session.sessionId)) {
          this.#write(this.#file(session), JSON.stringify(turn));
        }
      }
    } catch {
      // The host is older, has gone down or has been removed, or the disk is full.
    } finally {
      this.#fetching.delete(key);
    }
  }

  #folder(host: string): string {
    return `${this.services().home.heard}/${host}`;
  }

  /** A host chooses its sessions' ids. */
  #file({ host, sessionId }: Session): string {
    return `${this.#folder(host!)}/${encodeURIComponent(sessionId)}.json`;
  }

  #read(session: Session): LastReply | undefined {
    return this.#attempt(() => JSON.parse(Deno.readTextFileSync(this.#file(session))));
  }

  #write(path: string, text: string): void {
    Deno.mkdirSync(path.slice(0, path.lastIndexOf("/")), { recursive: true, mode: 0o700 });
    Deno.writeTextFileSync(path, text, { mode: 0o600 });
  }

  #attempt<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch {
      return undefined;
    }
  }
}
