/** Where deny and ask rules cannot hold, because an agent acts without asking. */
import type { Harness } from "../agents/harnesses.ts";
import { whyUnenforced } from "../agents/own_rules.ts";
import type { Rule } from "../protocol/rule_syntax.ts";
import { clip } from "../system/inert_text.ts";

const NAMED_RULES = 3;

/** An agent, and the mode that it is in if that is one in which it does not ask. */
export interface Enforcer {
  harness: Harness;
  unaskingMode?: string;
}

/** What is known of the agents for which some rules do not hold. */
export function unenforcedFor(
  enforcers: Enforcer[],
  rules: Record<"deny" | "ask", Rule[]>,
): { unenforced: string[]; warnings: string[] } {
  const unenforced = new Set<string>();
  const byReason = new Map<string, Set<string>>();
  for (const { harness, unaskingMode } of enforcers) {
    for (const decision of ["deny", "ask"] as const) {
      for (const rule of rules[decision]) {
        const why = unaskingMode
          ? `does not ask in the mode ${unaskingMode}`
          : whyUnenforced(harness, rule, decision);
        if (why === null) continue;
        unenforced.add(harness.name);
        const reason = `${harness.name} ${why}`;
        byReason.set(reason, (byReason.get(reason) ?? new Set()).add(clip(rule.text, 100)));
      }
    }
  }
  const warnings = [...byReason].map(([reason, texts]) => {
    const more = texts.size > NAMED_RULES ? ` and ${texts.size - NAMED_RULES} more` : "";
    return `${reason}, so do not rely on ${[...texts].slice(0, NAMED_RULES).join(", ")}${more} for it`;
  });
  return { unenforced: [...unenforced], warnings };
}
