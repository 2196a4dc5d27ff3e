import type { Rules } from "../protocol/shapes.ts";
import { type Decision, DECISIONS } from "../protocol/vocabulary.ts";

/** The rules of several sets as one, without repeats. */
export function mergeRules(sets: Rules[], decisions: readonly Decision[] = DECISIONS): Rules {
  return Object.fromEntries(decisions.map((decision) => {
    const all = [...new Set(sets.flatMap((rules) => rules[decision] ?? []))];
    return [decision, all.length > 0 ? all : undefined];
  }));
}

/** Only the deny and ask rules of several sets, as one. */
export function restraintsOf(sets: Rules[]): Rules {
  return mergeRules(sets, ["deny", "ask"]);
}
