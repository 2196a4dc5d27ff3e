/** Passes deny and ask rules into an agent's own settings, for what it would otherwise do unasked. */
import type { Rule } from "../protocol/rule_syntax.ts";
import type { Environment } from "./environment.ts";
import type { Harness } from "./harnesses.ts";

/** The rules that hold an agent back. */
export interface Restraints {
  deny: Rule[];
  ask: Rule[];
}

/** Where an agent runs. */
export interface AgentPlace {
  cwd: string;
  userHome: string;
  /** A folder of acpmux's own, which lasts as long as this process of the agent. */
  dir: string;
  /** The whole environment that it would otherwise get. */
  env: Environment;
  /** The `_meta` that its session would otherwise be opened with. */
  meta: Record<string, unknown>;
}

/** What an agent is started with so that the rules hold. */
export interface OwnRules {
  /** Laid over its environment. */
  env?: Environment;
  args?: string[];
  /** In place of its `_meta`. */
  meta?: Record<string, unknown>;
  /** Texts by name, written into `dir` before it starts. */
  files?: Record<string, string>;
}

/** The settings that make an agent ask about, or refuse, what these rules cover. It reads nothing from the disk. */
export function ownRules(_harness: Harness, _rules: Restraints, _place: AgentPlace): OwnRules {
  return {};
}

/** Why a deny or ask rule cannot be relied on for this agent, as words that follow its name; null when it holds. */
export function whyUnenforced(harness: Harness, rule: Rule, _decision: "deny" | "ask"): string | null {
  if (!harness.askingModes) return "is not known to ask before it acts";
  return rule.tool === "Read" && harness.name !== "demo" ? "reads files without asking" : null;
}
