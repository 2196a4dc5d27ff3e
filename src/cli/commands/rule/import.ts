import { inertLine } from "../../../system/inert_text.ts";
import { command } from "../../framework/command.ts";
import { SCOPE_FLAGS, scopeFrom } from "./scope_flags.ts";

export const importCommand = command({
  brief: "Add the rules of a Claude Code settings file",
  description:
    "They become the machine's unless a flag says otherwise, so give a project's file --cwd. A rule for a tool " +
    "that only Claude Code has, and an allow rule that does not parse, is named and left out.",
  args: [{ name: "FILE", brief: 'A file with {"permissions": {"allow": […], …}}', complete: "file" }],
  flags: SCOPE_FLAGS,
  examples: [
    ["acpmux rule import ~/.claude/settings.json", "Your own rules, now for every agent"],
    ["acpmux rule import .claude/settings.local.json --cwd .", "A project's, for its folder"],
  ],
  async run(context, flags, [file]) {
    const { changeRules, printChange, readClaudeRules } = await import("./change_rules.ts");
    const { rules, skipped } = readClaudeRules(context, file);
    const change = await changeRules(context, "rule_add", scopeFrom(context, flags), rules);
    printChange(context, "added", { ...change, skipped });
    for (const { decision, message } of skipped) {
      context.notice(inertLine(`left out of ${decision}: ${message}`));
    }
    if (change.rules.length + skipped.length === 0) context.say(inertLine(`${file} has no rules.`));
  },
});
