import type { Log } from "../system/daemon_log.ts";
import type { LiveSession } from "./live_session.ts";

/** The timer behind the watch: macOS reports appends late, and a killed keeper reports nothing. */
const TICK_MS = 1000;
/** Idle agents are looked at only this many at a tick, so that hundreds of them cost no CPU. */
const IDLE_PER_TICK = 5;

/** Wakes sessions when their agents write or end, with one file watch for all. Returns how to stop. */
export function watchAgents(
  folder: string,
  sessions: ReadonlyMap<string, LiveSession>,
  log: Log,
): () => void {
  const guarded = (work: () => void) => {
    try {
      work();
    } catch (error) {
      log(`while watching agents: ${error instanceof Error ? error.stack : error}`);
    }
  };
  let watcher: Deno.FsWatcher | undefined;
  (async () => {
    for await (const { paths } of watcher = Deno.watchFs(folder)) {
      const [id = "", file] = paths[0]?.slice(folder.length + 1).split("/") ?? [];
      const link = sessions.get(id)?.runner.link;
      if (file === "out") guarded(() => link?.pump());
      else if (file === "exit") guarded(() => link?.check());
    }
  })().catch((error) => log(`cannot watch ${folder}, so output is only polled for: ${error}`));

  let idle = sessions.values();
  const timer = setInterval(() => {
    for (const session of sessions.values()) {
      const { turn, queued, pending } = session.record;
      if (turn || queued > 0 || pending.length > 0) guarded(() => session.tick());
    }
    for (let looked = 0; looked < IDLE_PER_TICK;) {
      const session = idle.next().value;
      if (!session) return void (idle = sessions.values());
      if (session.runner.link && ++looked) guarded(() => session.tick());
    }
  }, TICK_MS);

  return () => {
    clearInterval(timer);
    watcher?.close();
  };
}
