import { command } from "../framework/command.ts";

export const login = command({
  brief: "Run an agent's login in this terminal",
  flags: {
    harness: {
      short: "m",
      value: "HARNESS",
      brief: "The agent",
      default: "the default one",
      complete: "harness",
    },
    host: {
      value: "H",
      brief: "Log in on a host, through your own ssh; it takes a person",
      complete: "host",
    },
  },
  examples: [["acpmux login -m claude", "Log Claude Code in"], [
    "acpmux login -m codex --host box",
    "And Codex on a host",
  ]],
  async run(context, { harness, host }) {
    await (await import("../terminal/agent_programs.ts")).logIn(context, harness, host);
  },
});
