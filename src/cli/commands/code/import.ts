import { command } from "../../framework/command.ts";
import { ARRIVAL_FLAGS } from "./flags.ts";

export const importCommand = command({
  brief: "Start a session from a file of export --archive",
  description:
    "It gets a new folder. The file grants nothing: its deny and ask rules hold, its hooks do not, and its queue waits " +
    "until a person releases it.",
  args: [{ name: "FILE", brief: "The archive", complete: "file" }],
  flags: {
    ...ARRIVAL_FLAGS,
    policy: { ...ARRIVAL_FLAGS.policy, default: "ask, unless it is deny-all" },
    host: { value: "H", brief: "Start it on a host", complete: "host" },
  },
  examples: [["acpmux import fix.acpmux -n theirs", "Carry on from somebody else's session"]],
  async run(context, flags, [file]) {
    await (await import("./carry_session.ts")).importSession(context, file, flags);
  },
});
