import { badArgument, command } from "../../framework/command.ts";
import { BINARY_FLAG } from "./flags.ts";

export const update = command({
  brief: "Put this acpmux on a host; its agents keep running",
  description:
    "The binary is staged and tried first. If the new daemon does not answer, the old one is put back.",
  args: [{ name: "NAME", brief: "The host", optional: true, complete: "host" }],
  flags: { all: { brief: "Every ssh host" }, binary: BINARY_FLAG },
  examples: [["acpmux host update --all", "After an upgrade here, even in the middle of a turn"]],
  async run(context, { all, binary }, [name]) {
    if (all === (name !== undefined)) throw badArgument("name one host, or give --all");
    await (await import("./install.ts")).updateHosts(context, name, binary);
  },
});
