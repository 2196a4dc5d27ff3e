/** What goes into an agent's own rules, and what comes out. */
import type { Rule } from "../../protocol/rule_syntax.ts";
import type { Environment } from "../environment.ts";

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
