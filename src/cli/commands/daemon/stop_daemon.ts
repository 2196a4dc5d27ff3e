import { endAgentKeepingOutput } from "../../../agents/end_agent.ts";
import { failedWith, Failure, messageOf } from "../../../protocol/failure.ts";
import type { Result } from "../../../protocol/methods.ts";
import { daemonProcess } from "../../../system/daemon_process.ts";
import { type Home, lockFile } from "../../../system/home.ts";
import { entryAt } from "../../../system/paths.ts";
import { isAlive, type ProcessId, signalProcess } from "../../../system/processes.ts";
import { delay, within } from "../../../system/waiting.ts";
import type { Context } from "../../framework/context.ts";
import { DaemonClient, ifRunning } from "../../framework/daemon_client.ts";

/** A daemon that takes longer than this to answer, or to go, is killed. That loses nothing. */
const STUCK_MS = 10_000;

/** Stops the daemon, if one runs, and waits for its process to end. */
export async function stopDaemon(
  context: Context,
  endAgents: boolean,
): Promise<Pick<Result<"stop">, "agents"> | null> {
  const { home } = context;
  const killed = await killIfStuck(context);
  // Agents outlive their daemon, and it takes one to store their end.
  if (endAgents && agentIds(home).length > 0) {
    try {
      await context.daemon.call("status", {});
    } catch (error) {
      if (failedWith(error, "daemon.disconnected")) throw error;
      return { agents: await endAgentsWithoutDaemon(home) };
    }
  }
  const process = daemonProcess(home);
  const stopped = await ifRunning(context, ({ call }) => call("stop", { endAgents }));
  if (stopped && process) await waitForExit(process, STUCK_MS);
  return stopped ?? killed;
}

/** Leaves the database as one file, which can be copied or replaced, after a daemon that was killed. */
export async function foldLeftoverLog(context: Context): Promise<void> {
  const { home } = context;
  if (!entryAt(`${home.database}-wal`)?.size || !entryAt(home.database)?.size) return;
  using lock = lockFile(home, "daemon");
  if (!lock.tryLockSync(true)) return;
  try {
    (await import("../../../store/database_file.ts")).foldLog(home.database);
  } catch (error) {
    context.say(
      `acpmux: the database's log could not be folded in, so keep acpmux.db-wal with it: ${messageOf(error)}`,
    );
  }
}

/** Takes the daemon's lock, so that none starts until the result is disposed. */
export async function excludeDaemon(home: Home): Promise<Disposable> {
  const lock = lockFile(home, "daemon");
  for (const deadline = performance.now() + STUCK_MS; !lock.tryLockSync(true); await delay(20)) {
    if (performance.now() < deadline) continue;
    lock.close();
    throw new Failure("daemon.already_running", `a daemon for ${home.path} still runs`, {
      try: "acpmux daemon stop",
    });
  }
  return lock;
}

function agentIds(home: Home): string[] {
  return entryAt(home.agents) ? [...Deno.readDirSync(home.agents)].map(({ name }) => name) : [];
}

/** For when no daemon can start, as with a broken config or database. Returns how many were running. */
async function endAgentsWithoutDaemon(home: Home): Promise<number> {
  using _lock = await excludeDaemon(home);
  const ran = await Promise.all(
    agentIds(home).map((id) => endAgentKeepingOutput(`${home.agents}/${id}`, id)),
  );
  return ran.filter(Boolean).length;
}

async function killIfStuck(context: Context): Promise<{ agents: number } | null> {
  const process = daemonProcess(context.home);
  const deadline = performance.now() + STUCK_MS;
  for (; process && isAlive(process); await delay(20)) {
    const greeting = new DaemonClient(context, { passive: true }).greeting().catch(() => undefined);
    if (await within(STUCK_MS, greeting)) break;
    if (performance.now() < deadline) continue;
    context.say(`acpmux: the daemon (pid ${process.pid}) does not answer, so it is killed`);
    await waitForExit(process, 0);
    return { agents: 0 };
  }
  return null;
}

/** Waits for a process to end, and kills it after `ms`. */
async function waitForExit(process: ProcessId, ms: number): Promise<void> {
  for (const deadline = performance.now() + ms; isAlive(process); await delay(5)) {
    if (performance.now() >= deadline) signalProcess(process, "SIGKILL");
  }
}
