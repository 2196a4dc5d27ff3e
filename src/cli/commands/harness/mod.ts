import type { Group } from "../../framework/command.ts";
import { install } from "./install.ts";
import { ls } from "./ls.ts";

export const harness: Group = { brief: "The kinds of agent", commands: { ls, install } };
