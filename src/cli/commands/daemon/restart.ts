import { command } from "../../framework/command.ts";
import { printStatus } from "./print_status.ts";

export const restart = command({
  brief: "Replace the daemon with this binary; no agent notices",
  examples: [["acpmux daemon restart", "After an upgrade, even in the middle of a turn"]],
  async run(context) {
    // The config is checked first: the running daemon keeps its last good one, but a new daemon would have none.
    const { parseConfig, readConfigText } = await import("../../../config/parse_config.ts");
    parseConfig(readConfigText(context.home.config), context.home.config);
    await (await import("./stop_daemon.ts")).stopDaemon(context, false);
    printStatus(context, await context.daemon.call("status", {}));
  },
});
