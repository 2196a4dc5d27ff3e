import { command } from "../../framework/command.ts";
import { printRoots } from "./print_roots.ts";

export const ls = command({
  brief: "List the roots",
  aliases: ["list"],
  flags: {
    host: { value: "H", brief: "Those of a host that serves this machine as a peer", complete: "host" },
  },
  examples: [["acpmux root ls --host box", "Where a session on box can start"]],
  run: async (context, { host }) => printRoots(context, await context.daemon.call("roots", { host })),
});
