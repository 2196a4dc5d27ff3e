import { command } from "../framework/command.ts";
import { SESSION } from "../framework/values.ts";

export const rename = command({
  brief: "Give a session another name",
  args: [SESSION, { name: "NAME", brief: "The new name, on the same host" }],
  examples: [["acpmux rename box/claude-3f9a2c api", "It is box/api from now on"]],
  async run(context, _flags, [ref, name]) {
    const { session } = await context.daemon.call("rename", { session: context.session(ref), name });
    context.print(session, () => session.ref);
  },
});
