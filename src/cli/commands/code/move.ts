import { command } from "../../framework/command.ts";
import { ARRIVAL_FLAGS, DEPTH, WHOLE_SESSION } from "./flags.ts";

export const move = command({
  brief: "Move a session to another machine",
  description:
    "Once its turn has ended, it goes with its transcript, queue, tags, files and the agent's own conversation. The " +
    "target judges it like a start. If anything fails it stays, and two copies never take prompts.",
  mistakenAs: ["mv", "migrate"],
  args: [WHOLE_SESSION, { name: "HOST", brief: "A host, or local for this machine", complete: "machine" }],
  flags: { ...ARRIVAL_FLAGS, depth: DEPTH },
  examples: [["acpmux move fix box", "Hand it to a server, and close the laptop"], [
    "acpmux move box/fix local",
    "Take it back",
  ]],
  async run(context, flags, [ref, to]) {
    await (await import("./carry_session.ts")).moveSession(context, context.session(ref), to, flags);
  },
});
