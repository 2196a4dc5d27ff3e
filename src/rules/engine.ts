/** All that reads rules and command lines. The daemon loads it when a session first has a rule. */
export { actOf } from "../agents/acts.ts";
export { ownRules } from "../agents/own_rules.ts";
export { blanketRules } from "./blanket.ts";
export { readAct } from "./read_line.ts";
export { unenforcedFor } from "./enforcement.ts";
export { judge } from "./judge.ts";
export { ruleSetOf, withAnchors } from "./rule_set.ts";
export { suggestRules } from "./suggest.ts";
