import { command } from "../../framework/command.ts";
import { SESSION } from "../../framework/values.ts";

export const shell = command({
  brief: "Open a shell in a session's folder, or run a command there",
  description:
    "A host is reached through your own ssh. It exits with the status of the shell or the command.",
  mistakenAs: ["exec", "ssh", "cd"],
  args: [SESSION, {
    name: "COMMAND",
    brief: "A program and its arguments, after --",
    optional: true,
    variadic: true,
  }],
  examples: [["acpmux shell box/fix", "Look around"], [
    "acpmux shell box/fix -- npm test",
    "Run the tests there",
  ]],
  async run(context, _flags, [ref, ...argv]) {
    await (await import("../../terminal/session_shell.ts")).openShell(context, context.session(ref!), argv);
  },
});
