import { inertLine } from "../../../system/inert_text.ts";
import { command } from "../../framework/command.ts";
import { commandOnOneLine } from "../../output/requests.ts";
import { table } from "../../output/table.ts";
import { SCOPE_FLAGS, scopeFrom } from "./scope_flags.ts";

export const ls = command({
  brief: "List the config's rules, or all that are in force in a folder or a session",
  aliases: ["list"],
  flags: SCOPE_FLAGS,
  examples: [
    ["acpmux rule ls", "Those of this machine, its folders and its presets"],
    ["acpmux rule ls --session box/api", "What that session may do, and where each rule comes from"],
  ],
  async run(context, flags) {
    const result = await context.daemon.call("rules", scopeFrom(context, flags));
    const rows = result.rules.map(({ decision, rule, scope, of }) => [
      decision,
      of === undefined ? scope : `${scope} ${of}`,
      commandOnOneLine(rule),
    ]);
    context.print(result, () => rows.length > 0 ? table([["DECISION", "SCOPE", "RULE"], ...rows]) : "");
    for (const warning of result.warnings) context.notice(inertLine(warning));
    if (rows.length === 0) context.say("No rules. acpmux help rules says how to write one.");
  },
});
