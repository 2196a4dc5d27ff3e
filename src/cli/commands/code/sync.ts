import { command } from "../../framework/command.ts";
import { SESSION } from "../../framework/values.ts";
import { CHECKOUT, COPY, MARKERS } from "./flags.ts";

export const sync = command({
  brief: "Bring your later changes into a session",
  description:
    "They are merged with the agent's, between turns. Your new commits go along unless the agent has made its own. " +
    "On a conflict nothing changes.",
  mistakenAs: ["push"],
  args: [SESSION],
  flags: { cwd: CHECKOUT, markers: MARKERS, copy: COPY },
  examples: [["acpmux sync box/fix", "Let the agent see what you have just edited"], [
    "acpmux sync box/fix --copy .env",
    "And a changed .env",
  ]],
  async run(context, flags, [ref]) {
    await (await import("./merge_work.ts")).syncWork(context, context.session(ref), flags);
  },
});
