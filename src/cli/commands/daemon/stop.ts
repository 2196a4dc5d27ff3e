import { entryAt } from "../../../system/paths.ts";
import { command } from "../../command.ts";
import { stopDaemon } from "./lifecycle.ts";

export const stop = command({
  brief: "Stop the daemon; the agents keep running",
  description:
    "The next daemon takes the agents over where this one left them. Any command, a follower that is still " +
    "running or another machine's ssh link starts one.",
  flags: { "end-agents": { brief: "End the agents too; the next prompt restarts each" } },
  examples: [["acpmux daemon stop --end-agents", "Leave nothing running"]],
  async run(context, { "end-agents": endAgents }) {
    const { agents: folder } = context.home;
    // Agents outlive their daemon, and it takes one to end them.
    if (endAgents && entryAt(folder) && [...Deno.readDirSync(folder)].length > 0) {
      await context.daemon.call("status", {});
    }
    const stopped = await stopDaemon(context, endAgents);
    const agents = stopped?.agents ?? 0;
    const fate = agents === 0
      ? ""
      : `; ${agents} agent${agents === 1 ? "" : "s"} ${endAgents ? "ended" : "left running"}`;
    context.print(
      { running: false, stopped: stopped !== null, agents },
      () => stopped ? `stopped${fate}` : "not running",
    );
  },
});
