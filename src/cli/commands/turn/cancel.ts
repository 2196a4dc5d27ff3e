import { acpmux } from "../../../system/shell_words.ts";
import { command } from "../../framework/command.ts";
import type { Context } from "../../framework/context.ts";
import { BULK_FLAGS, isBulk, SESSION_OR_TAG } from "../bulk/flags.ts";

export const cancel = command({
  brief: "Cancel a session's running turn",
  description: "Its permission requests are answered as cancelled. Queued prompts go on.",
  args: [SESSION_OR_TAG],
  flags: {
    force: { brief: "End the agent and all that it started; the next prompt restarts it" },
    ...BULK_FLAGS,
  },
  examples: [["acpmux cancel review", "Stop this turn"], [
    "acpmux cancel review --force",
    "For an agent that does not listen",
  ]],
  async run(context, flags, [typed]) {
    const act = (context: Context, session: string) => cancelTurn(context, session, flags.force);
    if (!isBulk(flags)) return await act(context, context.session(typed));
    await (await import("../bulk/bulk.ts")).forEachTagged(context, flags, act);
  },
});

async function cancelTurn(context: Context, session: string, force: boolean): Promise<void> {
  const { session: { ref, status }, cancelled, ended, agentEnded } = await context.daemon.call("cancel", {
    session,
    force,
  });
  context.print({ ref, cancelled, ended, status, forced: force ? agentEnded : undefined }, () => {
    if (!ended) {
      return `${ref} was told to stop, and has not yet; ${acpmux("cancel", ref, "--force")} ends it`;
    }
    const turn = cancelled ? `cancelled the turn in ${ref}` : `${ref} had no turn to cancel`;
    return agentEnded ? `${turn}; its agent was ended, and the next prompt restarts it` : turn;
  });
}
