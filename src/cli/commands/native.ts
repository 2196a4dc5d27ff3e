import { command } from "../framework/command.ts";
import { SESSION } from "../framework/values.ts";

export const native = command({
  brief: "Open a session's conversation in the agent's own terminal program",
  description:
    "When that program exits, the session takes the conversation back with what was said. Prompts queue meanwhile. " +
    "It takes a person, and the session's policy does not hold there. A host is reached through your own ssh.",
  args: [SESSION],
  flags: { "known-as": { value: "H", brief: "This machine's name where the person is", hidden: true } },
  examples: [["acpmux native review", "Use the agent's own screens and commands for a while"]],
  async run(context, flags, [ref]) {
    await (await import("../terminal/agent_programs.ts")).openNative(
      context,
      context.session(ref),
      flags["known-as"],
    );
  },
});
