import { Failure } from "../../protocol/failure.ts";
import { acpmux } from "../../system/shell_words.ts";
import { command } from "../framework/command.ts";
import { SESSION } from "../framework/values.ts";

export const attach = command({
  brief: "Chat with a session and answer what it asks",
  description:
    "Recent history, then live. Enter sends, or queues behind a running turn; Alt-Enter starts a new line, " +
    "and Up recalls. y or n answers the request on the screen. Ctrl-C or Esc cancels the turn, Ctrl-T has the " +
    "settings and every other key, and Ctrl-D leaves with the agent running. Several people can attach at once.",
  args: [SESSION],
  examples: [["acpmux attach box/api", "Recent history, then live"]],
  async run(context, _flags, [ref]) {
    const { session } = await context.daemon.call("info", { session: context.session(ref) });
    if (!context.interactive || !context.io.isTerminal("stdout")) {
      throw new Failure(
        "cli.terminal_required",
        "attach needs a terminal; log follows a session without one",
        {
          try: acpmux("log", "-f", session.ref, ...context.json ? ["--json"] : []),
        },
      );
    }
    await (await import("../terminal/attach/attach.ts")).attachTo(context, session);
  },
});
