import { command } from "../../framework/command.ts";
import { TURN, WHOLE_SESSION } from "./flags.ts";

export const undo = command({
  brief: "Put a session's files back as they were before a turn",
  description:
    "It is for a folder that acpmux made. Commits and ignored files stay, the agent is told at its next prompt, and " +
    "the command that takes the undo back is printed.",
  mistakenAs: ["revert", "rollback"],
  args: [WHOLE_SESSION],
  flags: {
    turn: { ...TURN, default: "last" },
    to: {
      value: "CHECKPOINT",
      brief: "Go to the checkpoint that an undo or a sync printed",
      conflicts: ["turn"],
    },
  },
  examples: [["acpmux undo fix", "Take back the last turn"], [
    "acpmux undo box/fix --turn 1",
    "Go back to the start",
  ]],
  async run(context, flags, [ref]) {
    await (await import("./merge_work.ts")).undoWork(context, context.session(ref), flags);
  },
});
