import { command } from "../command.ts";

export const doctor = command({
  brief: "Check this machine, and print the fix for what is wrong",
  description: "It exits with 1 when a check fails. A warning does not count.",
  examples: [["acpmux doctor", "When something does not work"]],
  run: async (context) => await (await import("../doctor/examine.ts")).examineHere(context),
});
