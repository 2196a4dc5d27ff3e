/** The daemon's lock file names its process, so that one that no longer answers can still be stopped. */
import { readIfPresent } from "./files.ts";
import type { Home } from "./home.ts";
import { bootId, identify, isAlive, type ProcessId } from "./processes.ts";

/** Names this process in the lock file that it holds. */
export function recordDaemon(lock: Deno.FsFile): void {
  try {
    lock.truncateSync();
    lock.writeSync(new TextEncoder().encode([Deno.pid, identify(Deno.pid)?.started, bootId()].join("\n")));
  } catch {
    // On a full disk the daemon is still needed, to free some of it.
  }
}

/** The process of the home's daemon, if it is still that very process. */
export function daemonProcess(home: Home): ProcessId | null {
  const [pid, started, boot] = readIfPresent(`${home.path}/daemon.lock`)?.split("\n") ?? [];
  return started && boot === bootId() && isAlive({ pid: Number(pid), started })
    ? { pid: Number(pid), started }
    : null;
}
