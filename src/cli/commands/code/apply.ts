import { command } from "../../framework/command.ts";
import { SESSION } from "../../framework/values.ts";
import { CHECKOUT, MARKERS } from "./flags.ts";

export const apply = command({
  brief: "Merge a session's changes into this checkout",
  description:
    "They are left uncommitted, beside whatever you have done meanwhile. Repeated, it brings only what is new. On a " +
    "conflict nothing changes. Hooks, agents' settings and ignored files are named first, and take a person.",
  mistakenAs: ["merge"],
  args: [SESSION],
  flags: {
    cwd: CHECKOUT,
    markers: MARKERS,
    settings: { brief: "Change hooks and settings too, without asking; only for a person" },
  },
  examples: [["acpmux apply box/fix", "Bring the work home"]],
  async run(context, flags, [ref]) {
    await (await import("./merge_work.ts")).applyWork(context, context.session(ref), flags);
  },
});
