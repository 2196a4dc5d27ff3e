/** The commands that make a change of rules. */
import type { Rules } from "../protocol/shapes.ts";
import { DECISIONS } from "../protocol/vocabulary.ts";
import { flag } from "./commands.ts";

/** One command for each kind of rule, with those that narrow first. */
export function ruleCommands(
  method: "rule_add" | "rule_remove",
  rules: Rules,
  { session, cwd }: { session?: string; cwd?: string },
): string[][] {
  const command = (...words: string[]) => [
    ...["acpmux", "rule", method === "rule_add" ? "add" : "rm"],
    ...words,
    ...flag("--session", session),
    ...flag("--cwd", cwd),
  ];
  // `rule rm RULE` names it under every decision, though the scope may have it under just one.
  const { deny = [], ask = [], allow = [] } = rules;
  const anyKind = deny.length > 0 &&
    [ask, allow].every((list) => list.length === deny.length && list.every((rule, at) => rule === deny[at]));
  if (method === "rule_remove" && anyKind) return [command(...deny)];
  return DECISIONS.flatMap((decision) =>
    rules[decision]?.length ? [command(decision, ...rules[decision])] : []
  );
}

/** The flags that give a start's deny and ask rules. */
export function restraintFlags({ deny = [], ask = [] }: Rules): string[] {
  return [...deny.flatMap((rule) => flag("--deny", rule)), ...ask.flatMap((rule) => flag("--ask", rule))];
}
