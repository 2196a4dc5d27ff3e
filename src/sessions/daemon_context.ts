import type { ConfigFile } from "../config/config_file.ts";
import { staleDaemon } from "../protocol/failure.ts";
import { ensureUnpacked } from "../system/unpacked.ts";
import type { CallerClass } from "../protocol/vocabulary.ts";
import type { Log } from "../system/daemon_log.ts";
import type { Home } from "../system/home.ts";

/** What every part of the daemon may use. */
export interface DaemonContext {
  home: Home;
  config: ConfigFile;
  log: Log;
}

/** What holds at every start of a session's agent. */
export interface AgentRestrictions {
  /** Its folder must still be at the real path that was judged. */
  fixedFolder: boolean;
  /** The agent must not load the folder's own settings. */
  untrustedFolder: boolean;
  noAllowRules: boolean;
}

/** What sessions are given besides, since the access table is in a layer above them. */
export interface SessionContext extends DaemonContext {
  restrictionsFor(startedBy: CallerClass): AgentRestrictions;
}

/** Loads a part that most daemons never need. @throws {Failure} When this daemon can no longer load its own code. */
export async function loadPart<T>(load: () => Promise<T>): Promise<T> {
  if (!await ensureUnpacked()) throw staleDaemon();
  return await load();
}
