import { command } from "../command.ts";
import { SESSION } from "../values.ts";

export const attach = command({
  brief: "Chat with a session and answer what it asks",
  args: [SESSION],
  examples: [["acpmux attach box/api", "Recent history, then live"]],
  async run(context, _flags, [ref]) {
    const { session } = await context.daemon.call("info", { session: context.session(ref) });
    await (await import("../attach/attach.ts")).attachTo(context, session);
  },
});
