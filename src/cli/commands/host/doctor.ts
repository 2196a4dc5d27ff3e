import { command } from "../../framework/command.ts";

export const doctor = command({
  brief: "Check a host and the link to it, and print the fix for what is wrong",
  args: [{ name: "NAME", brief: "The host", complete: "host" }],
  examples: [["acpmux host doctor box", "Why it is down, or why an agent does not start there"]],
  run: async (context, _flags, [name]) =>
    await (await import("../doctor/examine.ts")).examineHost(context, name),
});
