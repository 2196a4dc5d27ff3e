import type { Tokens } from "../config/tokens.ts";
import { Failure, messageOf } from "../protocol/failure.ts";
import type { DaemonContext } from "../sessions/daemon_context.ts";
import type { Database } from "../store/database.ts";
import type { SessionWatcher } from "../sessions/sessions.ts";
import { didYouMean } from "../system/closest.ts";
import { expandHome } from "../system/paths.ts";
import { acpmux } from "../system/shell_words.ts";
import { Host, type HostSettings } from "./host.ts";
import { deleteOtherMirrors } from "../store/mirrors.ts";
import { Mirror } from "./mirror.ts";

/** The hosts in the config, each with its link. */
export class Hosts {
  #hosts = new Map<string, Host>();

  /** The watcher is called with nothing when a link comes up or goes down. */
  constructor(
    private readonly db: Database,
    private readonly tokens: Tokens,
    private readonly daemon: DaemonContext,
    private readonly watcher: SessionWatcher,
  ) {}

  /** Every host. */
  all(): Host[] {
    this.daemon.config.refresh();
    return [...this.#hosts.values()];
  }

  /** @throws {Failure} When no host has this name. */
  named(name: string): Host {
    const names = this.all().map((host) => host.name);
    const host = this.#hosts.get(name);
    if (host) return host;
    throw new Failure("host.unknown", `there is no host "${name}"${didYouMean(name, names)}`, {
      try: acpmux("host", "ls"),
    });
  }

  /** Makes the links match the config and the stored tokens. Unchanged hosts keep theirs. */
  reconcile(): void {
    const { config, home, log } = this.daemon;
    const wanted = new Map<string, HostSettings>();
    for (const [name, entry] of Object.entries(config.current.peers)) {
      const ca = entry.ca && expandHome(entry.ca, home.user);
      wanted.set(name, { ...entry, name, ca, tokens: this.tokens.forHost(name, entry.url) });
    }
    const stateChanged = () => this.watcher(undefined, undefined);
    for (const [name, host] of this.#hosts) {
      if (JSON.stringify(host.settings) === JSON.stringify(wanted.get(name))) continue;
      this.#hosts.delete(name);
      host.close().catch((error) => log(`while removing ${name}: ${error}`));
      stateChanged();
    }
    try {
      // A config that is not in force says nothing of which hosts have been removed.
      if (!config.problem) deleteOtherMirrors(this.db, [...wanted.values()]);
    } catch (error) {
      log(`cannot delete the session list of a removed host: ${messageOf(error)}`);
    }
    for (const [name, settings] of wanted) {
      if (this.#hosts.has(name)) continue;
      this.#hosts.set(
        name,
        new Host(settings, new Mirror(name, settings.url, this.db, this.watcher), { log, stateChanged }),
      );
    }
  }

  /** Drops every link. */
  async close(): Promise<void> {
    await Promise.all([...this.#hosts.values()].map((host) => host.close()));
  }
}
