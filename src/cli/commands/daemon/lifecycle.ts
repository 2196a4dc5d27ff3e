/** What the `daemon` commands share. */
import { failedWith, Failure } from "../../../protocol/failure.ts";
import type { Result } from "../../../protocol/methods.ts";
import { startOf } from "../../../system/processes.ts";
import { delay } from "../../../system/waiting.ts";
import type { Context } from "../../context.ts";
import { DaemonClient } from "../../daemon_client.ts";
import { table } from "../../render/table.ts";

const STOP_TIMEOUT_MS = 30_000;

/** Asks the daemon something without starting one; null when none runs. */
export async function ifRunning<T>(
  context: Context,
  ask: (daemon: DaemonClient) => Promise<T>,
): Promise<T | null> {
  using _wait = context.waitingFor(`the daemon at ${context.home.socket}`, 5000);
  try {
    return await ask(new DaemonClient(context, { passive: true }));
  } catch (error) {
    if (failedWith(error, "daemon.not_running", "daemon.disconnected")) return null;
    throw error;
  }
}

/** Stops the daemon, if one runs, and waits for its process to end. */
export async function stopDaemon(context: Context, endAgents: boolean): Promise<Result<"stop"> | null> {
  const stopped = await ifRunning(context, ({ call }) => call("stop", { endAgents }));
  const started = stopped && startOf(stopped.pid);
  for (
    const deadline = Date.now() + STOP_TIMEOUT_MS;
    started && startOf(stopped.pid) === started;
    await delay(5)
  ) {
    if (Date.now() < deadline) continue;
    throw new Failure("cli.timeout", "the daemon has not stopped; killing it loses nothing", {
      try: `kill -9 ${stopped.pid}`,
    });
  }
  return stopped;
}

/** Prints a daemon's status, or that none runs. */
export function printStatus(context: Context, status: Result<"status"> | null): void {
  if (!status) {
    const none = { running: false, pid: null, version: null, socket: context.home.socket, listen: null };
    return context.print(none, () => "not running; any command starts it");
  }
  const { pid, version, build, socket, listen, tls, agents, problems } = status;
  context.print({ running: true, ...status }, () =>
    table([
      ["running", `pid ${pid}, with ${agents} agent${agents === 1 ? "" : "s"}`],
      ["version", `${version} (${build})`],
      ["socket", socket],
      ["listen", listen ? `${tls ? "wss" : "ws"}://${listen}` : "off"],
      ...problems.map((problem) => ["problem", problem]),
    ]));
}
