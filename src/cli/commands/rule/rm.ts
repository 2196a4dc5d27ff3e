import { DECISIONS } from "../../../protocol/vocabulary.ts";
import { badArgument, command } from "../../framework/command.ts";
import { SCOPE_FLAGS, scopeFrom } from "./scope_flags.ts";

export const rm = command({
  brief: "Remove rules from this machine, a folder or a session",
  description:
    "Removing a deny or ask rule takes a person at a terminal. A preset's rules are edited in config.json.",
  aliases: ["remove"],
  args: [{
    name: "RULE",
    brief: "As rule ls spells it. After allow, ask or deny, only a rule of that kind goes",
    variadic: true,
    complete: "rule",
  }],
  flags: SCOPE_FLAGS,
  examples: [["acpmux rule rm allow 'Bash(npm test *)' --cwd .", "Be asked about the tests again"]],
  async run(context, flags, words) {
    const only = DECISIONS.find((decision) => decision === words[0]);
    const texts = words.slice(only ? 1 : 0);
    if (texts.length === 0) throw badArgument(`name the ${only} rule to remove`);
    const rules = Object.fromEntries((only ? [only] : DECISIONS).map((decision) => [decision, texts]));
    const { changeRules, printChange } = await import("./change_rules.ts");
    printChange(
      context,
      "removed",
      await changeRules(context, "rule_remove", scopeFrom(context, flags), rules),
    );
  },
});
