import type { Group } from "../../framework/command.ts";
import { add } from "./add.ts";
import { doctor } from "./doctor.ts";
import { ls } from "./ls.ts";
import { rm } from "./rm.ts";
import { setup } from "./setup.ts";
import { update } from "./update.ts";

export const host: Group = {
  brief: "Other machines, whose sessions are HOST/NAME here",
  commands: { setup, add, ls, rm, update, doctor },
};
