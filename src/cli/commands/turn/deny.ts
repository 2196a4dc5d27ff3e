import { ANSWER_FLAGS, choiceFrom } from "./answer_request.ts";
import { inertLine } from "../../../system/inert_text.ts";
import { command } from "../../framework/command.ts";
import { SESSION } from "../../framework/values.ts";

export const deny = command({
  brief: "Reject a permission request, or decline a question",
  args: [{ ...SESSION, complete: "waiting-session" }],
  mistakenAs: ["reject"],
  flags: {
    ...ANSWER_FLAGS,
    message: { short: "m", value: "TEXT", brief: "Tell the agent why, so that it carries on another way" },
  },
  examples: [["acpmux deny review", "Reject the one request that waits"], [
    "acpmux deny review -m 'use pnpm, not npm'",
    "Its turn goes on with that",
  ]],
  async run(context, flags, [ref]) {
    const message = flags.message?.trim() || undefined;
    const { session, id, title } = await context.daemon.call("deny", {
      ...choiceFrom(context, ref, flags),
      message,
    });
    context.print(
      { ref: session.ref, id, title, answer: "denied" },
      () => inertLine(`denied in ${session.ref}: ${title}`),
    );
  },
});
