import type { Result } from "../protocol/methods.ts";
import { daemonProcess } from "../system/daemon_process.ts";
import { entryAt } from "../system/paths.ts";
import { signalProcess, startOf } from "../system/processes.ts";
import { delay, within } from "../system/waiting.ts";
import type { Context } from "./context.ts";
import { DaemonClient, ifRunning } from "./daemon_client.ts";

/** A daemon that takes longer than this to answer, or to go, is killed. That loses nothing. */
const STUCK_MS = 10_000;

/** Stops the daemon, if one runs, and waits for its process to end. */
export async function stopDaemon(context: Context, endAgents: boolean): Promise<Result<"stop"> | null> {
  const { home } = context;
  const killed = await killIfStuck(context);
  // Agents outlive their daemon, and it takes one to end them.
  if (endAgents && entryAt(home.agents) && [...Deno.readDirSync(home.agents)].length > 0) {
    await context.daemon.call("status", {});
  }
  const process = daemonProcess(home);
  const stopped = await ifRunning(context, ({ call }) => call("stop", { endAgents }));
  if (stopped && process) await outlive(process, STUCK_MS);
  return stopped ?? killed;
}

async function killIfStuck(context: Context): Promise<Result<"stop"> | null> {
  const process = daemonProcess(context.home);
  const deadline = Date.now() + STUCK_MS;
  for (; process && startOf(process.pid) === process.started; await delay(20)) {
    const greeting = new DaemonClient(context, { passive: true }).greeting().catch(() => undefined);
    if (await within(STUCK_MS, greeting)) break;
    if (Date.now() < deadline) continue;
    context.say(`acpmux: the daemon (pid ${process.pid}) does not answer, so it is killed`);
    await outlive(process, 0);
    return { pid: process.pid, agents: 0 };
  }
  return null;
}

/** Waits for a process to end, and kills it after `ms`. */
async function outlive(process: { pid: number; started: string }, ms: number): Promise<void> {
  for (const deadline = Date.now() + ms; startOf(process.pid) === process.started; await delay(5)) {
    if (Date.now() >= deadline) signalProcess(process, "SIGKILL");
  }
}
