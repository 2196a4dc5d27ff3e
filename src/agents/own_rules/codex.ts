/**
 * Rules for Codex, which has no setting that makes it ask about more. Its sandbox can hide files, but then an approved
 * command stays in that sandbox, without the network, and a hidden file that is missing is made in its folder.
 */
import type { Rule } from "../../protocol/rule_syntax.ts";
import type { AgentPlace, OwnRules, Restraints } from "./shapes.ts";

/** Turns Codex's web search off if a rule denies it. The search runs at the model's provider, so nobody is asked. */
export function codexRules({ deny }: Restraints, { env }: AgentPlace): OwnRules {
  if (!deny.some(({ tool }) => tool === "WebSearch")) return {};
  const config = { ...JSON.parse(env.CODEX_CONFIG || "{}"), web_search: "disabled" };
  return { env: { CODEX_CONFIG: JSON.stringify(config) } };
}

/** What Codex does unasked that such a rule is about; null when there is nothing. */
export function codexGap({ tool }: Rule, decision: "deny" | "ask"): string | null {
  switch (tool) {
    case "Bash":
      return "runs a command without asking unless it needs to write or to use the network";
    case "Read":
      return "reads any file without asking";
    case "Edit":
      return null;
    case "WebFetch":
      return "opens pages through its web search without asking";
    case "WebSearch":
      return decision === "deny" ? null : "searches the web without asking";
    case "mcp":
      return "runs an MCP tool without asking if its server calls it read-only";
  }
}
