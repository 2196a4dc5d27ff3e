import { ANSWER_FLAGS, answerRequest } from "./answer_request.ts";
import { command } from "../../framework/command.ts";
import { SESSION } from "../../framework/values.ts";

export const deny = command({
  brief: "Reject a permission request, or decline a question",
  args: [{ ...SESSION, complete: "waiting-session" }],
  mistakenAs: ["reject"],
  flags: ANSWER_FLAGS,
  examples: [["acpmux deny review", "Reject the one request that waits"]],
  run: (context, flags, [ref]) => answerRequest(context, "deny", ref, flags),
});
