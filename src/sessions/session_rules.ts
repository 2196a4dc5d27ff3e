/** The rules in force for sessions, and the decision that they and the policy make together. */
import type { Act } from "../agents/acts.ts";
import type { Environment } from "../agents/environment.ts";
import type { Config } from "../config/schema.ts";
import type { Ruling } from "../protocol/shapes.ts";
import type { CallerClass, Policy } from "../protocol/vocabulary.ts";
import type * as Engine from "../rules/engine.ts";
import type { Place } from "../rules/folders.ts";
import { groupsFor, type RuleGroup, type RuleHolder } from "../rules/rulebook.ts";
import { realPath } from "../system/paths.ts";
import { loadPart, type SessionContext } from "./daemon_context.ts";
import { decide, isOrdinaryEdit, settingsEnvironment } from "./policy.ts";

/** A session, or one that might be started. */
export type Judged = Readonly<RuleHolder & { policy: Policy; startedBy: CallerClass }>;

/** A request, as the policy sees it and as the rules do. */
export interface Asked {
  kind: string;
  paths: string[];
  act(engine: typeof Engine): Act;
}

/** Thrown by code that cannot wait, when it needs the rules' parser. It can be run again once `loaded` settles. */
export class RulesNotLoaded extends Error {
  constructor(readonly loaded: Promise<unknown>) {
    super("The rules have yet to be loaded");
  }
}

let engine: typeof Engine | undefined;
let loadFailed = false;

/** The code that reads rules. */
export async function loadEngine(): Promise<typeof Engine> {
  try {
    return engine ??= await loadPart(() => import("../rules/engine.ts"));
  } finally {
    loadFailed = !engine;
  }
}

/** Runs code that may throw `RulesNotLoaded`, a second time if it does. */
export async function withRulesLoaded<T>(work: () => T): Promise<T> {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof RulesNotLoaded)) throw error;
    await error.loaded;
    return await withRulesLoaded(work);
  }
}

const known = new WeakMap<Judged, { config: Config; groups: RuleGroup[] }>();

/** The rules of a session, by scope. It is the same list for as long as neither the session nor the config changes. */
export function rulesInForce(session: Judged, daemon: SessionContext): RuleGroup[] {
  const config = daemon.config.current;
  if (known.get(session)?.config !== config) {
    const all = groupsFor(session, config, daemon.home.user);
    const { noAllowRules } = daemon.restrictionsFor(session.startedBy);
    const groups = noAllowRules
      ? all.map((group) => ({ ...group, rules: { ...group.rules, allow: [] } }))
      : all;
    known.set(session, { config, groups });
  }
  return known.get(session)!.groups;
}

/** Where a session is. `variables` are those stored with it. */
export function placeOf({ cwd }: Judged, variables: Environment = {}, { home }: SessionContext): Place {
  const userHome = variables.HOME ?? home.user;
  return { cwd, userHome: realPath(userHome) ?? userHome, env: settingsEnvironment(variables) };
}

/** What happens to a request. @throws {RulesNotLoaded} When the session has rules, and nothing has needed one yet. */
export function ruleOn(
  asked: Asked,
  session: Judged,
  variables: Environment | undefined,
  daemon: SessionContext,
): Ruling {
  const byPolicy = () =>
    decide(session.policy, asked.kind, () => isOrdinaryEdit(asked.paths, session.cwd, variables));
  const groups = session.policy === "deny-all" ? [] : rulesInForce(session, daemon);
  let ruling: Ruling;
  if (groups.length === 0) ruling = { decision: byPolicy(), rule: null, scope: null };
  else if (engine) {
    const place = placeOf(session, variables, daemon);
    const { decision, by, because } = engine.judge(
      engine.readAct(asked.act(engine), place),
      engine.ruleSetOf(groups),
      place,
      daemon.home.config,
    );
    const rules = by.length > 1 ? by.map(({ rule }) => rule.text) : undefined;
    ruling = {
      decision: decision ?? byPolicy(),
      rule: by[0]?.rule.text ?? null,
      scope: by[0]?.group.scope ?? null,
      rules,
    };
    if (decision !== null || ruling.decision === "ask") ruling.because = because;
  } else if (!loadFailed) throw new RulesNotLoaded(loadEngine().catch(() => {}));
  else ruling = asks("the rules cannot be read until the daemon is restarted");
  return ruling.decision === "allow" && daemon.config.mayHideRules
    ? asks("config.json is broken, and may have rules that are not in force")
    : ruling;
}

function asks(because: string): Ruling {
  return { decision: "ask", rule: null, scope: null, because };
}
