/** The rules in force, parsed, in the order in which they are tried. */
import { parseRule, type Rule } from "../protocol/rule_syntax.ts";
import type { Decision } from "../protocol/vocabulary.ts";
import type { RuleGroup } from "./rulebook.ts";
import { memoized } from "./wildcards.ts";

/** A rule, and where it comes from. */
export interface Scoped {
  rule: Rule;
  group: RuleGroup;
}

export type RuleSet = Record<Decision, Scoped[]>;

// The sessions of a machine share the config's lists, and so their parsed form.
const parsed = (decision: Decision) =>
  memoized((texts: string[]) => texts.map((text) => parseRule(text, decision)));
const PARSED = { deny: parsed("deny"), ask: parsed("ask"), allow: parsed("allow") };

/** The rules of these groups. */
export const ruleSetOf = memoized((groups: RuleGroup[]): RuleSet => {
  const list = (decision: Decision) =>
    groups.flatMap((group) => PARSED[decision](group.rules[decision] ?? []).map((rule) => ({ rule, group })));
  return { deny: list("deny"), ask: list("ask"), allow: list("allow") };
});
