import type { SessionWatcher } from "../sessions/sessions.ts";
import type { Log } from "../system/daemon_log.ts";

/**
 * One watcher that tells each of these, and never throws: it is called after a commit, whose messages to the agent
 * have yet to be sent. A watcher's fault is logged once, not again at each change for as long as it lasts.
 */
export function watchAll(watchers: SessionWatcher[], log: Log): SessionWatcher {
  const logged = new Map<SessionWatcher, string>();
  return (before, after) => {
    for (const watcher of watchers) {
      try {
        watcher(before, after);
      } catch (error) {
        if (logged.get(watcher) === String(error)) continue;
        logged.set(watcher, String(error));
        log(`unexpected: ${error instanceof Error ? error.stack : error}`);
      }
    }
  };
}
