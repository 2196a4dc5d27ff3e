import type { Group } from "../../framework/command.ts";
import { add } from "./add.ts";
import { ls } from "./ls.ts";
import { rm } from "./rm.ts";

export const root: Group = {
  brief: "The folders in which other machines may start sessions",
  commands: { add, ls, rm },
};
