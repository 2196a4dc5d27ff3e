import { command } from "../../framework/command.ts";
import { COMPARE_FLAGS } from "./flags.ts";

export const compare = command({
  brief: "Give one task to several agents, and set their results side by side",
  description:
    "Each works at once in its own copy of this repository as it stands. The sessions stay, under one tag, for diff " +
    "and apply. It fails only if all of them do.",
  mistakenAs: ["race"],
  args: [{
    name: "PROMPT",
    brief: "The task. With no words it is read from a pipe",
    optional: true,
    variadic: true,
  }],
  flags: COMPARE_FLAGS,
  usual: ["harness", "check", "policy", "host"],
  examples: [[
    "acpmux compare -m claude -m codex --policy approve-edits --check 'npm test' 'fix the parser'",
    "See whose fix passes",
  ]],
  async run(context, flags, words) {
    await (await import("./run_comparison.ts")).runComparison(context, flags, words);
  },
});
