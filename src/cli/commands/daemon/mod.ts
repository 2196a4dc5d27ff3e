import type { Group } from "../../framework/command.ts";
import { install } from "./install.ts";
import { listen } from "./listen.ts";
import { restart } from "./restart.ts";
import { run } from "./run.ts";
import { start } from "./start.ts";
import { status } from "./status.ts";
import { stop } from "./stop.ts";

export const daemon: Group = {
  brief: "The background process that holds the sessions",
  commands: { status, start, stop, restart, run, listen, install },
};
