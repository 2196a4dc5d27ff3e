import { command, type Group } from "../framework/command.ts";
import { fittedTable } from "../output/table.ts";

const ls = command({
  brief: "List the presets that -p can name",
  description:
    'They are under "presets" in config.json. Their variables and MCP servers are named, and never shown.',
  aliases: ["list"],
  flags: {
    host: { value: "H", brief: "Those of a host that serves this machine as a peer", complete: "host" },
  },
  examples: [["acpmux preset ls", "What -p can name here"], ["acpmux preset ls --host box", "And there"]],
  async run(context, { host }) {
    const { presets } = await context.daemon.call("presets", { host });
    const rows = presets.map(({ name, harness, model, policy, env, mcpServers, description }) => [
      name,
      [harness ?? "", ...model ? [model] : []].join("/") || "-",
      policy ?? "-",
      env.join(",") || "-",
      mcpServers.join(",") || "-",
      description ?? "",
    ]);
    context.print(
      { presets },
      () =>
        rows.length > 0
          ? fittedTable([["PRESET", "AGENT", "POLICY", "ENV", "MCP", "ABOUT"], ...rows], context.io)
          : "",
    );
    if (rows.length === 0) {
      context.say('No presets. Add them to config.json as "presets": {"NAME": {"harness": "claude"}}.');
    }
  },
});

export const preset: Group = { brief: "Named sets of start options", commands: { ls } };
