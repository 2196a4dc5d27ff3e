import { command } from "../../framework/command.ts";
import { printStatus } from "./print_status.ts";

export const start = command({
  brief: "Start the daemon, if it is not running",
  description: "Every command that needs the daemon does this by itself.",
  examples: [["acpmux daemon start", "So that its listener is up"]],
  run: async (context) => printStatus(context, await context.daemon.call("status", {})),
});
