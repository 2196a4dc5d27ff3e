import { Failure } from "../../protocol/failure.ts";
import { acpmux } from "../../system/shell_words.ts";
import { command } from "../framework/command.ts";
import { SESSION } from "../framework/values.ts";

export const ui = command({
  brief: "See every session on one screen, and work with them there",
  description:
    "The sessions on every host are at the left, those that need you first, and the chosen one is live at the right. " +
    "Enter writes to it, Tab goes to the next that needs you, n starts one, d reviews its changes, and ? shows " +
    "every key. The agents live on when you leave.",
  mistakenAs: ["tui", "dashboard", "top"],
  args: [{ ...SESSION, brief: "The session to begin with", optional: true }],
  examples: [["acpmux ui", "Who needs me"], ["acpmux ui box/api", "Begin in this session"]],
  async run(context, _flags, [ref]) {
    if (!context.interactive || !context.io.isTerminal("stdout") || context.io.env("TERM") === "dumb") {
      throw new Failure(
        "cli.terminal_required",
        "ui needs a terminal; ls --watch follows the sessions without one",
        {
          try: acpmux("ls", "--watch", ...context.json ? ["--json"] : []),
        },
      );
    }
    await (await import("../terminal/ui/run_ui.ts")).runUi(
      context,
      ref === undefined ? ref : context.session(ref),
    );
  },
});
