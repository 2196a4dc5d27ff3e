import { command } from "../../framework/command.ts";
import { ifRunning } from "../../framework/daemon_client.ts";
import { printStatus } from "./print_status.ts";

export const status = command({
  brief: "Say whether the daemon runs; starts nothing",
  examples: [["acpmux daemon status --json", "Its pid, version, socket and listener"]],
  run: async (context) => printStatus(context, await ifRunning(context, ({ call }) => call("status", {}))),
});
