import { acpmux } from "../../../system/shell_words.ts";
import { command } from "../../framework/command.ts";
import { SESSION } from "../../framework/values.ts";

export const cancel = command({
  brief: "Cancel a session's running turn",
  description: "Its permission requests are answered as cancelled. Queued prompts go on.",
  args: [SESSION],
  flags: { force: { brief: "End the agent and all that it started; the next prompt restarts it" } },
  examples: [["acpmux cancel review", "Stop this turn"], [
    "acpmux cancel review --force",
    "For an agent that does not listen",
  ]],
  async run(context, { force }, [typed]) {
    const { session: { ref, status }, cancelled, ended, agentEnded } = await context.daemon.call("cancel", {
      session: context.session(typed),
      force,
    });
    context.print({ ref, cancelled, ended, status, forced: force ? agentEnded : undefined }, () => {
      if (!ended) {
        return `${ref} was told to stop, and has not yet; ${acpmux("cancel", ref, "--force")} ends it`;
      }
      const turn = cancelled ? `cancelled the turn in ${ref}` : `${ref} had no turn to cancel`;
      return agentEnded ? `${turn}; its agent was ended, and the next prompt restarts it` : turn;
    });
  },
});
