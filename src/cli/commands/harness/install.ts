import { command } from "../../framework/command.ts";

export const install = command({
  brief: "Install the tested version of an agent",
  description:
    "It uses npm, and puts the agent under ~/.local/share/acpmux, where acpmux looks first. No root is needed.",
  args: [{ name: "HARNESS", brief: "claude, codex, gemini or opencode", complete: "installable" }],
  flags: { host: { value: "H", brief: "Install it on a host, through your own ssh", complete: "host" } },
  examples: [["acpmux harness install claude", "Get Claude Code"], [
    "acpmux harness install codex --host box",
    "And Codex on a host",
  ]],
  async run(context, { host }, [name]) {
    await (await import("./install_agent.ts")).installAgent(context, name, host);
  },
});
