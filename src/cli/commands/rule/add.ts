import { DECISIONS } from "../../../protocol/vocabulary.ts";
import { command } from "../../framework/command.ts";
import { SCOPE_FLAGS, scopeFrom } from "./scope_flags.ts";

export const add = command({
  brief: "Add rules to this machine, a folder or a session",
  description:
    "They apply at once, to requests that wait too; a session on a host gets this machine's only as it starts. An allow rule takes a person at a terminal, and so does " +
    "--host, which goes through your own ssh.",
  args: [
    { name: "DECISION", brief: "What happens to what they cover", choices: DECISIONS },
    {
      name: "RULE",
      brief: "Such as 'Bash(npm run *)' or 'Read(**/.env)'",
      variadic: true,
      complete: "new-rule",
    },
  ],
  flags: SCOPE_FLAGS,
  examples: [
    ["acpmux rule add allow 'Bash(npm test *)' --cwd .", "Never be asked about the tests here again"],
    ["acpmux rule add deny 'Read(**/.env)'", "For every agent that is started on or from this machine"],
    ["acpmux rule add ask 'Bash(git push *)' --session box/api", "Even under approve-all"],
  ],
  async run(context, flags, [decision, ...texts]) {
    const { changeRules, printChange } = await import("./change_rules.ts");
    const scope = scopeFrom(context, flags);
    printChange(context, "added", await changeRules(context, "rule_add", scope, { [decision]: texts }));
  },
});
