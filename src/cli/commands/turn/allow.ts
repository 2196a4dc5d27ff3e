import { ANSWER_FLAGS, answerRequest } from "./answer_request.ts";
import { command } from "../../framework/command.ts";
import { SESSION } from "../../framework/values.ts";

export const allow = command({
  brief: "Allow a permission request; only a person at a terminal can",
  description:
    "An agent or a script cannot approve. A session that should not ask gets its policy when it starts.",
  args: [{ ...SESSION, complete: "waiting-session" }],
  mistakenAs: ["approve", "accept"],
  flags: ANSWER_FLAGS,
  examples: [["acpmux allow box/api --id 14", "Allow exactly the request that pending showed"]],
  run: (context, flags, [ref]) => answerRequest(context, "allow", ref, flags),
});
