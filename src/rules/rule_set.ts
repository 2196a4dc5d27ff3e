/** The rules in force, parsed, in the order in which they are tried. */
import { escapeGlob, parseRule, type Rule } from "../protocol/rule_syntax.ts";
import type { Decision } from "../protocol/vocabulary.ts";
import { components, withoutDots } from "../system/paths.ts";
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

/** Deny or ask rules without their scopes. A folder's relative path is also given from that folder, if it is not `cwd`. */
export function withAnchors(rules: Scoped[], cwd: string): Rule[] {
  return rules.flatMap(({ rule, group: { folders = [] } }): Rule[] => {
    if (rule.tool !== "Read" && rule.tool !== "Edit") return [rule];
    const { base, names = [] } = rule.pattern ?? {};
    const anchors = base === "folder" || base === "slash" ? folders.filter((folder) => folder !== cwd) : [];
    const from = (folder: string) => components(withoutDots([escapeGlob(folder), ...names].join("/")));
    return [
      rule,
      ...anchors.map((folder): Rule => ({ ...rule, pattern: { base: "root", names: from(folder) } })),
    ];
  });
}
