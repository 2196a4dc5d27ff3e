/**
 * The help and Tab. They read every command's declaration and run none, so the bundle gives them the tree as
 * JSON, which loads in a fraction of the time that the commands take.
 */
import { answerTab } from "./completion/answer_tab.ts";
import { command, type Tree } from "./framework/command.ts";

export { renderHelp } from "./help/render_help.ts";

/** The build replaces this name with the JSON of the tree without its `commands`. From source it is undefined. */
declare const ACPMUX_DECLARATIONS: string | undefined;

const declared: Omit<Tree, "commands"> = typeof ACPMUX_DECLARATIONS === "string"
  ? JSON.parse(ACPMUX_DECLARATIONS)
  : (await import("./tree.ts")).TREE;

const complete = command({
  brief: "Answer a Tab for the completion scripts",
  hidden: true,
  args: [
    { name: "SHELL", brief: "The shell that asks" },
    { name: "LINE", brief: "The command up to the cursor" },
    { name: "PART", brief: "= and the part of the last word that bash replaces", optional: true },
  ],
  examples: [],
  run: (context, _flags, [shell, line, part], tree) =>
    answerTab(context, tree, { shell, line, part: part?.slice(1) }),
});

/** The command tree, in which only `__complete` can be run. */
export const GUIDE: Tree = {
  ...declared,
  commands: Object.assign({ __complete: complete }, ...Object.values(declared.sections)),
};
