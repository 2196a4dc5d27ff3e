import { command } from "../../framework/command.ts";
import { SESSION } from "../../framework/values.ts";
import { TURN } from "./flags.ts";

export const diff = command({
  brief: "Show what a session has changed",
  description:
    "It is all since the start, committed or not, without the changes of your own that were sent along. Into a pipe " +
    "it is a patch that git apply takes. In a folder that acpmux did not make, it compares with the commit at the start.",
  mistakenAs: ["changes"],
  args: [SESSION],
  flags: {
    stat: { brief: "Only list the files, with their counts of lines" },
    turn: { ...TURN, brief: "Only one turn's changes: its number, from 1, or last" },
  },
  examples: [["acpmux diff box/fix", "Read it all"], [
    "acpmux diff fix --turn last --stat",
    "What the last turn touched",
  ]],
  async run(context, { stat, turn }, [ref]) {
    await (await import("./print_diff.ts")).printDiff(context, context.session(ref), turn, stat);
  },
});
