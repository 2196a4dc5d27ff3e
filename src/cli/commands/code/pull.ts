import { command } from "../../framework/command.ts";
import { SESSION } from "../../framework/values.ts";
import { CHECKOUT } from "./flags.ts";

export const pull = command({
  brief: "Put a session's commits on a branch here",
  description:
    "What it has not committed becomes one more commit. No file changes, and no commit of yours is overwritten.",
  mistakenAs: ["fetch"],
  args: [SESSION],
  flags: { cwd: CHECKOUT, branch: { value: "NAME", brief: "The branch", default: "acpmux/HOST/NAME" } },
  examples: [["acpmux pull box/fix", "Then git log acpmux/box/fix"]],
  async run(context, flags, [ref]) {
    await (await import("./merge_work.ts")).pullWork(context, context.session(ref), flags);
  },
});
