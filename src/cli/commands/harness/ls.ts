import { acpmux } from "../../../system/shell_words.ts";
import { command } from "../../framework/command.ts";
import { table } from "../../output/table.ts";

export const ls = command({
  brief: "List the agents that acpmux knows, and which are installed",
  aliases: ["list"],
  flags: {
    host: { value: "H", brief: "Those of a host that serves this machine as a peer", complete: "host" },
  },
  examples: [["acpmux harness ls", "What -m can name here"], ["acpmux harness ls --host box", "And there"]],
  async run(context, { host }) {
    const { call } = context.daemon;
    const found = host
      ? await call("health", { host })
      : await call("harnesses", { shellEnv: context.io.environment() });
    const harnesses = found.harnesses.map((harness) => ({ ...harness, installed: harness.path !== null }));
    const rows = harnesses.map(({ name, default: chosen, path, argv, install, askingModes }) => [
      chosen ? `${name} (default)` : name,
      askingModes === null ? "unknown" : askingModes[0] ?? "always",
      path ??
        `not installed: ${
          install
            ? acpmux("harness", "install", name, ...host ? ["--host", host] : [])
            : `${argv[0]} was not found`
        }`,
    ]);
    context.print({ harnesses }, () => table([["HARNESS", "ASKS IN", "PROGRAM"], ...rows]));
  },
});
