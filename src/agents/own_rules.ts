/** Passes deny and ask rules into an agent's own settings, for what it would otherwise do unasked. */
import type { Rule } from "../protocol/rule_syntax.ts";
import type { Harness } from "./harnesses.ts";
import { claudeRules } from "./own_rules/claude.ts";
import { codexGap, codexRules } from "./own_rules/codex.ts";
import { geminiRules } from "./own_rules/gemini.ts";
import { opencodeRules } from "./own_rules/opencode.ts";
import type { AgentPlace, OwnRules, Restraints } from "./own_rules/shapes.ts";

export type { AgentPlace, OwnRules, Restraints };

const TRANSLATORS = new Map<string, (rules: Restraints, place: AgentPlace, harness: Harness) => OwnRules>([
  ["claude", claudeRules],
  ["codex", codexRules],
  ["gemini", geminiRules],
  ["opencode", opencodeRules],
]);

/**
 * The settings that make an agent ask about, or refuse, what these rules cover. The order of the rules does not
 * matter. It reads the user's settings for Gemini CLI and opencode, so as to keep what those deny.
 * @throws When those settings cannot be read, or the rules cannot be handed over.
 */
export function ownRules(harness: Harness, rules: Restraints, place: AgentPlace): OwnRules {
  return TRANSLATORS.get(harness.name)?.(rules, place, harness) ?? {};
}

/** Why a deny or ask rule cannot be relied on for this agent, as words that follow its name; null when it holds. */
export function whyUnenforced(harness: Harness, rule: Rule, decision: "deny" | "ask"): string | null {
  if (!harness.askingModes) return "is not known to ask before it acts";
  if (harness.name === "codex") return codexGap(rule, decision);
  if (harness.name === "demo" || TRANSLATORS.has(harness.name)) return null;
  if (rule.tool === "WebSearch") return "is not known to ask before it searches the web";
  return rule.tool === "Read" ? "reads files without asking" : null;
}
