import { ANSWER_FLAGS, answerRequest } from "../answer_request.ts";
import { command } from "../command.ts";
import { SESSION } from "../values.ts";

export const deny = command({
  brief: "Reject a permission request",
  args: [{ ...SESSION, complete: "waiting-session" }],
  mistakenAs: ["reject"],
  flags: ANSWER_FLAGS,
  examples: [["acpmux deny review", "Reject the one request that waits"]],
  run: (context, flags, [ref]) => answerRequest(context, "deny", ref, flags),
});
