import { command } from "../../framework/command.ts";
import { printRoots } from "./print_roots.ts";

export const rm = command({
  brief: "Stop a folder being a root; sessions in it keep running",
  aliases: ["remove"],
  args: [{ name: "DIR", brief: "The root", complete: "root" }],
  examples: [["acpmux root rm ~/work", "Nothing on the disk changes"]],
  async run(context, _flags, [dir]) {
    printRoots(context, await context.daemon.call("root_remove", { path: context.path(dir) }));
  },
});
