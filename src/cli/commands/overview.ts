import type { Context } from "../framework/context.ts";
import { listSessions } from "../../client/list_sessions.ts";
import { sessionTable } from "../output/session_table.ts";

const FIRST_STEPS = `No sessions yet. First steps:

  acpmux run -m demo hello      try it, with no agent or key
  acpmux harness ls             see which agents are installed
  acpmux new -m claude          chat with one in this folder
  acpmux ui                     one screen for all your agents
  acpmux host setup HOST        add a machine that you reach by ssh
  acpmux --help                 everything else`;

/** What a bare `acpmux` shows: the sessions, or the first steps when there are none. */
export async function overview(context: Context): Promise<void> {
  const { sessions } = await listSessions(context.daemon.call, {});
  context.print({ sessions }, () => sessions.length > 0 ? sessionTable(sessions, context.io) : FIRST_STEPS);
  if (sessions.length > 0 && context.io.isTerminal("stdout")) {
    context.say("\nacpmux ui shows them live, on one screen.");
  }
}
