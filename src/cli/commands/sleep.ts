import { inertLine } from "../../system/inert_text.ts";
import { command } from "../framework/command.ts";
import { SESSION } from "../framework/values.ts";

export const sleep = command({
  brief: "End an idle agent to free its memory; the next prompt wakes it",
  description:
    "It wakes with its conversation, settings, servers and environment. An agent falls asleep by itself after " +
    "sleepAfter in the config, and never while that would lose something.",
  mistakenAs: ["suspend", "pause", "hibernate"],
  args: [SESSION],
  examples: [["acpmux sleep box/api", "Do not wait for sleepAfter"]],
  async run(context, _flags, [ref]) {
    using _wait = context.waitingFor("the agent to end", 5000);
    const { session } = await context.daemon.call("sleep", { session: context.session(ref) });
    context.print(
      session,
      () =>
        inertLine(
          session.asleep
            ? `${session.ref} is asleep`
            : `${session.ref} has no agent: it is ${session.status}`,
        ),
    );
  },
});
