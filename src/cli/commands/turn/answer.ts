import { command } from "../../framework/command.ts";
import { SESSION } from "../../framework/values.ts";
import { ANSWER_FLAGS } from "./answer_request.ts";

export const answer = command({
  brief: "Answer an agent's question",
  description:
    "With no values, a terminal gets a picker. A value that does not fit is refused, and the question stays. " +
    "pending shows its fields, and deny declines it. Agents ask only in sessions that were started with --questions, " +
    "by a person, or by an editor that shows questions.",
  mistakenAs: ["reply", "choose"],
  args: [{ ...SESSION, complete: "waiting-session" }, {
    name: "FIELD=VALUE",
    brief: "A field's value; just the value when there is one field. Repeat a field to choose several",
    optional: true,
    variadic: true,
    complete: "answer",
  }],
  flags: { id: { ...ANSWER_FLAGS.id, brief: "Which question; needed when several wait" } },
  examples: [
    ["acpmux answer review postgres", "Pick a choice"],
    ["acpmux answer box/api --id 12 colour=red size=3", "Fill in a form"],
  ],
  async run(context, { id }, [ref, ...words]) {
    await (await import("./answer_question.ts")).answerQuestion(context, context.session(ref), id, words);
  },
});
