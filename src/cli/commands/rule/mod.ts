import type { Group } from "../../framework/command.ts";
import { add } from "./add.ts";
import { check } from "./check.ts";
import { importCommand } from "./import.ts";
import { ls } from "./ls.ts";
import { rm } from "./rm.ts";

export const rule: Group = {
  brief: "Rules that allow, ask about or deny what any agent requests",
  description: "acpmux help rules has their syntax and their order.",
  commands: { add, ls, rm, check, import: importCommand },
};
