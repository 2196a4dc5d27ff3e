import { command } from "../../framework/command.ts";

export const stop = command({
  brief: "Stop the daemon; the agents keep running",
  description:
    "The next daemon takes the agents over where this one left them. Any command, a follower that is still " +
    "running or another machine's ssh link starts one.",
  flags: { "end-agents": { brief: "End the agents too; the next prompt restarts each" } },
  examples: [["acpmux daemon stop --end-agents", "Leave nothing running"]],
  async run(context, { "end-agents": endAgents }) {
    const { foldLeftoverLog, stopDaemon } = await import("./stop_daemon.ts");
    const stopped = await stopDaemon(context, endAgents);
    await foldLeftoverLog(context);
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
