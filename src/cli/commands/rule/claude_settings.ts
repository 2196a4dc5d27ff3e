/** Reads the rules in a Claude Code settings file. */
import { parse, type ParseError } from "jsonc-parser";
import * as z from "zod";
import { readConfigText } from "../../../config/parse_config.ts";
import { failedWith, Failure, messageOf } from "../../../protocol/failure.ts";
import { parseRule } from "../../../protocol/rule_syntax.ts";
import { describeIssue, ruleList, type Rules } from "../../../protocol/shapes.ts";
import { type Decision, DECISIONS } from "../../../protocol/vocabulary.ts";
import { entryAt, expandHome } from "../../../system/paths.ts";
import type { Context } from "../../framework/context.ts";

const settings = z.object({
  permissions: z.object({ allow: ruleList, ask: ruleList, deny: ruleList }).partial().default({}),
});

/** A rule that is not taken, and why. */
export interface Skipped {
  decision: Decision;
  rule: string;
  message: string;
}

/** @throws {Failure} When the file cannot be read, or has a deny or ask rule that does not parse. */
export function readClaudeRules(context: Context, file: string): { rules: Rules; skipped: Skipped[] } {
  const permissions = readPermissions(expandHome(context.path(file), context.home.user));
  const skipped: Skipped[] = [];
  const parses = (rule: string, decision: Decision) => {
    try {
      return !!parseRule(rule, decision);
    } catch (error) {
      // Leaving out an allow rule only makes an agent ask, and no agent asks about a tool that it lacks.
      if (!failedWith(error, "rule.invalid") || decision !== "allow" && !error.facts.unknownTool) throw error;
      skipped.push({ decision, rule, message: error.message });
      return false;
    }
  };
  const rules = Object.fromEntries(
    DECISIONS.map((decision) => [decision, permissions[decision]?.filter((rule) => parses(rule, decision))]),
  );
  return { rules, skipped };
}

function readPermissions(path: string): Rules {
  const unreadable = (why: string) => new Failure("rule.unreadable", why, { path });
  if (!entryAt(path)) throw unreadable(`cannot read ${path}: there is no such file`);
  const errors: ParseError[] = [];
  let text: string, value: unknown;
  try {
    value = parse(text = readConfigText(path), errors, { allowTrailingComma: true });
  } catch (error) {
    throw unreadable(error instanceof Failure ? error.message : `${path}: ${messageOf(error)}`);
  }
  if (errors[0]) {
    throw unreadable(
      `${path}, line ${text.slice(0, errors[0].offset).split(/\r\n?|\n/).length}: it is not JSON`,
    );
  }
  const { data, error } = settings.safeParse(value);
  if (!data) throw unreadable(`${path}: ${describeIssue(error)}`);
  return data.permissions;
}
