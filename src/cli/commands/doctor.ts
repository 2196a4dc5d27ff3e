import { command } from "../command.ts";

export const doctor = command({
  brief: "Check this machine, and print the fix for what is wrong",
  examples: [["acpmux doctor", "When something does not work"]],
  async run(context) {
    const { problems } = await context.daemon.call("health", {});
    context.print({ problems }, () => problems.join("\n"));
  },
});
