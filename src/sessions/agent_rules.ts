/** A session's deny and ask rules, as they are passed into its agent's own settings. */
import { agentEnvironment, type Launch } from "../agents/environment.ts";
import { type Harness, harnessNamed } from "../agents/harnesses.ts";
import type { AgentPlace, OwnRules } from "../agents/own_rules.ts";
import { Failure, messageOf } from "../protocol/failure.ts";
import type { Enforcer } from "../rules/enforcement.ts";
import type { SessionContext } from "./daemon_context.ts";
import type { SessionRecord } from "./record.ts";
import { loadEngine, placeOf, rulesInForce } from "./session_rules.ts";

/** How a session's rules stand with its agent. */
export interface Passed {
  /** Changes when the agent has to be started anew for the rules to hold. Undefined when it is given nothing. */
  fingerprint?: string;
  /** The rules that cannot hold for it. */
  warnings?: string[];
}

/** A session's agent, for telling which rules hold for it. */
export function enforcerOf({ spec: { mode }, state }: SessionRecord, harness: Harness): Enforcer {
  const asking = harness.askingModes ?? state.askingModes;
  return {
    harness,
    unaskingMode: mode !== null && asking?.length && !asking.includes(mode) ? mode : undefined,
  };
}

/**
 * What the agent is to be given for its rules. Without a `launch`, there is only the fingerprint and the warnings.
 * `dir` is its keeper's folder.
 */
export async function passRules(
  session: SessionRecord,
  daemon: SessionContext,
  dir: string,
  launch?: Launch,
): Promise<Passed & OwnRules> {
  const { spec } = session;
  const groups = rulesInForce(spec, daemon);
  if (!groups.some(({ rules: { deny, ask } }) => deny?.length || ask?.length)) return {};
  const engine = await loadEngine();
  const harness = launch?.harness ?? harnessNamed(spec.harness, daemon.config.current);
  const { deny, ask } = engine.ruleSetOf(groups);
  const rules = { deny: engine.withAnchors(deny, spec.cwd), ask: engine.withAnchors(ask, spec.cwd) };
  const settingsFor = (place: AgentPlace) => {
    try {
      return engine.ownRules(harness, rules, place);
    } catch (cause) {
      const message = `cannot pass the rules into ${harness.name}'s own settings: ${messageOf(cause)}`;
      throw new Failure("agent.unsupported", message, { harness: harness.name }, { cause });
    }
  };
  // The caller's environment is lost with the daemon, and that must not look like a change of the rules.
  const plain = { cwd: spec.cwd, userHome: daemon.home.user, dir, env: {}, meta: {} };
  const json = JSON.stringify(settingsFor(plain));
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(json));
  const { warnings } = engine.unenforcedFor([enforcerOf(session, harness)], rules);
  return {
    fingerprint: json === "{}" ? undefined : new Uint8Array(digest).toHex(),
    warnings: warnings.length > 0 ? warnings : undefined,
    ...launch && settingsFor({
      ...placeOf(spec, launch.env, daemon),
      dir,
      env: agentEnvironment(launch, spec.id),
      meta: { ...spec.meta, ...harness.askingMeta?.(launch.untrustedFolder) },
    }),
  };
}
