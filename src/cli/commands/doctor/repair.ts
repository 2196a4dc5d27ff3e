import { repairDatabase, type RepairReport } from "../../../sessions/repair.ts";
import { findDamage, isLost } from "../../../store/integrity.ts";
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
  const damaged = statIfPresent(home.database) ? known?.damage || findDamage(home.database) : isLost(home);
  if (!damaged) {
    return context.print({ repaired: false }, () => "the database is sound, and was left as it is");
  }
  const report = await withoutDaemon(context, () => repairDatabase(home));
  await context.daemon.call("status", {});
  context.print({ repaired: true, ...report }, () => inert(describe(report).join("\n")));
}

function describe({ setAside, sessions, sessionsMayBeLost }: RepairReport): string[] {
  const lines = [`copied ${sessions.length} session${sessions.length === 1 ? "" : "s"} into a new database`];
  if (sessionsMayBeLost) lines.push("the list of sessions could not be read whole, so others may be lost");
  for (const { name, lostEvents, lostPrompts, rebuilt } of sessions) {
    if (lostEvents > 0) lines.push(`${name} lost ${lostEvents} events`);
    if (lostPrompts > 0) lines.push(`${name} lost ${lostPrompts} of its waiting prompts, which will not run`);
    if (!rebuilt) continue;
    lines.push(
      `${name} was rebuilt from what was left of it: it asks, is not shared, and restarts at its next prompt`,
    );
  }
  if (setAside) {
    lines.push(
      `the damaged one is ${setAside}; no purge reaches it, so delete it when you no longer need it`,
    );
  }
  return lines;
}

async function withoutDaemon<T>(context: Context, work: () => T): Promise<T> {
  await stopDaemon(context, false);
  using _lock = await excludeDaemon(context.home);
  return work();
}
