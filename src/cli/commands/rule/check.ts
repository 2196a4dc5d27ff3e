import { inertLine } from "../../../system/inert_text.ts";
import { command } from "../../framework/command.ts";
import { SCOPE_FLAGS, scopeFrom } from "./scope_flags.ts";

export const check = command({
  brief: "Say what would happen to a request, and why",
  description:
    "Without a flag it answers for a new session in this folder, under the config's policy. With --host it goes by that host's own rules, without those that a start takes along.",
  args: [{
    name: "ACT",
    brief: "Bash(LINE), Edit(PATH), Read(PATH), WebFetch(URL), WebSearch or mcp__SERVER__TOOL",
    complete: "new-rule",
  }],
  flags: SCOPE_FLAGS,
  examples: [
    ["acpmux rule check 'Bash(git status && rm -rf x)'", "One denied command denies the line"],
    ["acpmux rule check 'Read(.env)' --session api", "And whether that session's agent would ask at all"],
  ],
  async run(context, flags, [act]) {
    const scope = scopeFrom(context, flags);
    if ((scope.session ?? scope.host) === undefined) scope.cwd ??= context.path(".");
    const result = await context.daemon.call("rule_check", { ...scope, act });
    const { decision, rule, rules = [rule], because, policy, warnings } = result;
    const by = rule === null
      ? decision === "ask" && policy === "approve-all" ? "default" : `the policy ${policy}`
      : rules.length > 1
      ? rules.join(", ")
      : `${rule} of the ${result.scope}`;
    context.print(result, () => inertLine(`${decision}, by ${by}${because ? `; ${because}` : ""}`));
    for (const warning of warnings) context.notice(inertLine(warning));
  },
});
