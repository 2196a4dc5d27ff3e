import { ls } from "./commands/ls.ts";
import { send } from "./commands/turn/send.ts";
import type { Tree } from "./framework/command.ts";

/** The commands that run without the whole tree being loaded, so that a new command costs them nothing. */
export const FREQUENT: Tree = { brief: "", sections: {}, commands: { ls, send } };
