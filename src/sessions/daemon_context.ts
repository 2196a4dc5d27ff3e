import type { ConfigFile } from "../config/config_file.ts";
import type { Log } from "../system/daemon_log.ts";
import type { Home } from "../system/home.ts";

/** What every part of the daemon may use. */
export interface DaemonContext {
  home: Home;
  config: ConfigFile;
  log: Log;
}
