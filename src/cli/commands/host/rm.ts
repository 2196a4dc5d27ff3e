import { command } from "../../framework/command.ts";

export const rm = command({
  brief: "Forget a host; its sessions keep running there",
  aliases: ["remove"],
  args: [{ name: "NAME", brief: "The host", complete: "host" }],
  examples: [["acpmux host rm box", "Drop the link and its tokens"]],
  async run(context, _flags, [name]) {
    await context.daemon.call("host_remove", { name });
    context.print({ name, removed: true }, () => `removed ${name}`);
  },
});
