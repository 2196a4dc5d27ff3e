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
  const { deny, ask, allow } = rules;
  // `rule rm RULE` names it as every kind, though the scope may have it as just one.
  if (method === "rule_remove" && deny?.length && `${deny}` === `${ask}` && `${ask}` === `${allow}`) {
    return [command(...deny)];
  }
  return DECISIONS.flatMap((decision) =>
    rules[decision]?.length ? [command(decision, ...rules[decision])] : []
  );
}
