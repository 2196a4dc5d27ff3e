/** What the rules say of an act: deny, then ask, then allow. Where they say nothing, the policy decides. */
import type { Decision } from "../protocol/vocabulary.ts";
import { escapeGlob } from "../protocol/rule_syntax.ts";
import { components } from "../system/paths.ts";
import { clip } from "../system/inert_text.ts";
import { Allowance } from "./allowance.ts";
import type { ReadAct } from "./command_line.ts";
import type { Place } from "./folders.ts";
import { PathMatcher } from "./path_patterns.ts";
import { restraintTest } from "./restraints.ts";
import type { RuleSet, Scoped } from "./rule_set.ts";
import { MAYBE, YES } from "./wildcards.ts";

/** The rules' answer. */
export interface Verdict {
  /** Null when it is left to the policy. */
  decision: Decision | null;
  /** The rules that decide it. Only an allowed line or edit can take more than one. */
  by: Scoped[];
  /** Why, where the rules alone do not say. */
  because?: string;
}

const MAY_TOUCH = "it may touch such a file, or more files than can be looked at";
/** Why a rule about each tool could apply, when nothing more exact is known. */
const DOUBTS = {
  Bash: "part of the command is known only as it runs",
  Read: MAY_TOUCH,
  Edit: MAY_TOUCH,
  WebFetch: "the request names no address",
  WebSearch: "it may be a search",
  mcp: "the request does not say which tool it is for",
};

function editOf(file: string): Scoped {
  const pattern = { base: "root" as const, names: components(escapeGlob(file)) };
  return { rule: { text: "", tool: "Edit", pattern }, group: { scope: "machine", rules: {} } };
}

/** Judges an act in a session's folder. It reads the disk, to resolve links, and changes nothing. `config` is the file that has rules. */
export function judge(act: ReadAct, rules: RuleSet, place: Place, config?: string): Verdict {
  const matcher = new PathMatcher(place);
  const test = restraintTest(act, matcher);
  let doubtful: Scoped | undefined;
  for (const decision of ["deny", "ask"] as const) {
    for (const scoped of rules[decision]) {
      const fit = test(scoped);
      if (fit === YES) return { decision, by: [scoped] };
      if (fit === MAYBE) doubtful ??= scoped;
    }
  }
  if (doubtful) {
    const why = act.tool === "Bash" && act.line.unknown || DOUBTS[doubtful.rule.tool];
    return { decision: "ask", by: [doubtful], because: `the rule could apply: ${clip(why, 200)}` };
  }
  if (config !== undefined && rules.deny.length + rules.ask.length > 0 && test(editOf(config)) === YES) {
    return { decision: "ask", by: [], because: "it would change acpmux's config, and with that the rules" };
  }
  if (rules.allow.length === 0) return { decision: null, by: [] };
  const { by, gaps } = new Allowance(rules.allow, matcher).of(act);
  if (gaps.length === 0 && by.length > 0) return { decision: "allow", by };
  return { decision: null, by: [], because: gaps[0] && clip(gaps[0].why, 200) };
}
