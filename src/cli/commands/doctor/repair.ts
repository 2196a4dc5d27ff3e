import { repairDatabase } from "../../../sessions/repair.ts";
import { findDamage } from "../../../store/integrity.ts";
import { inert } from "../../../system/inert_text.ts";
import { statIfPresent } from "../../../system/strict_paths.ts";
import type { Context } from "../../framework/context.ts";
import { ifRunning } from "../../framework/daemon_client.ts";
import { excludeDaemon, stopDaemon } from "../daemon/stop_daemon.ts";

/** `doctor --repair`: replaces a damaged database. A sound one is left alone, and the agents run on. */
export async function repair(context: Context): Promise<void> {
  const { home } = context;
  using _wait = context.waitingFor("the database to be read", 3000);
  const known = await ifRunning(context, ({ call }) => call("status", {}));
  if (!statIfPresent(home.database) || !known?.damage && !findDamage(home.database)) {
    return context.print({ repaired: false }, () => "the database is sound, and was left as it is");
  }
  const { setAside, sessions } = await withoutDaemon(context, () => repairDatabase(home));
  await context.daemon.call("status", {});
  const lines = [
    `copied ${sessions.length} session${sessions.length === 1 ? "" : "s"} into a new database`,
    ...sessions.flatMap(({ name, lostEvents, rebuilt }) => [
      ...lostEvents > 0 ? [`${name} lost ${lostEvents} events`] : [],
      ...rebuilt
        ? [
          `${name} was rebuilt from what was left of it: it asks, is not shared, and restarts at its next prompt`,
        ]
        : [],
    ]),
    `the damaged one is ${setAside}; no purge reaches it, so delete it when you no longer need it`,
  ];
  context.print({ repaired: true, setAside, sessions }, () => inert(lines.join("\n")));
}

async function withoutDaemon<T>(context: Context, work: () => T): Promise<T> {
  await stopDaemon(context, false);
  using _lock = await excludeDaemon(context.home);
  return work();
}
