import { command } from "../../framework/command.ts";
import { printRoots } from "./print_roots.ts";

export const add = command({
  brief: "Let other machines start sessions in a folder",
  description:
    "The folder is made if it is missing. /, your home folder, its ancestors and ACPMUX_HOME are never roots.",
  args: [{ name: "DIR", brief: "The folder", complete: "folder" }],
  examples: [["acpmux root add ~/work", "In force at once"]],
  run: async (context, _flags, [dir]) =>
    printRoots(context, await context.daemon.call("root_add", { path: context.path(dir) })),
});
