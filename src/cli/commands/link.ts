import { command } from "../framework/command.ts";

export const link = command({
  brief: "Bridge stdin and stdout to this machine's daemon, as a peer",
  description: "Another machine's daemon runs this over ssh.",
  hidden: true,
  examples: [],
  run: async (context) => await (await import("./link_bridge.ts")).bridge(context),
});
