import type { Group } from "../../command.ts";
import { add } from "./add.ts";
import { ls } from "./ls.ts";
import { rm } from "./rm.ts";

export const host: Group = {
  brief: "Other machines, whose sessions are HOST/NAME here",
  commands: { add, ls, rm },
};
