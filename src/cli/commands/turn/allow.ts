import { fetchRequest } from "../../../client/fetch_request.ts";
import { ANSWER_FLAGS, choiceFrom, wholeLines, wholeOf } from "./answer_request.ts";
import { inertLine } from "../../../system/inert_text.ts";
import { commandOnOneLine } from "../../output/requests.ts";
import { command } from "../../framework/command.ts";
import { SESSION } from "../../framework/values.ts";

export const allow = command({
  brief: "Allow a permission request; only a person at a terminal can",
  description:
    "An agent or a script cannot approve. A session that should not ask gets its policy when it starts.",
  args: [{ ...SESSION, complete: "waiting-session" }],
  mistakenAs: ["approve", "accept"],
  flags: {
    ...ANSWER_FLAGS,
    always: {
      brief: "Also give the session the narrowest rules that allow its like",
      details:
        "For an interpreter, rm, sudo and any program that is not known to be harmless, that is the exact command.",
      conflicts: ["option"],
    },
    folder: { brief: "As --always, but for the session's folder and its worktrees", conflicts: ["option"] },
    rule: {
      value: "RULE",
      repeat: true,
      brief: "As --always, but with this rule",
      complete: "new-rule",
      conflicts: ["option"],
    },
  },
  examples: [["acpmux allow box/api --id 14", "Allow exactly the request that pending showed"], [
    "acpmux allow api --always",
    "And do not ask about its like again",
  ]],
  async run(context, flags, [ref]) {
    const { call } = context.daemon;
    const rules = flags.rule.length > 0 ? flags.rule : undefined;
    const always = flags.folder ? "folder" : flags.always || rules ? "session" : undefined;
    const result = await call("allow", { ...choiceFrom(context, ref, flags), always, rules });
    const { session, id, title, scope, of } = result;
    // A request's id is the number of its event. It has been allowed, so a failure to read it is no error.
    const whole = await fetchRequest(context.daemon.call, session, { seq: Number(id) }, { giveUpMs: 0 })
      .catch(() => undefined);
    const lines = [
      inertLine(`allowed in ${session.ref}: ${title}`),
      ...await wholeLines(context, whole) ?? [],
      ...(result.rules ?? []).map((rule) =>
        inertLine(`added allow ${commandOnOneLine(rule)} (${[scope, of].join(" ").trim()})`)
      ),
    ];
    context.print(
      { ref: session.ref, id, title, answer: "allowed", ...wholeOf(whole), rules: result.rules, scope, of },
      () => lines.join("\n"),
    );
  },
});
