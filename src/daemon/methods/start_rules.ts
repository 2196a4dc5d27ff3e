/** The rules of a start: those that it asks for, and the deny and ask rules that come along from where it is made. */
import { may } from "../../guard/authority.ts";
import { mayGive } from "../../guard/start_check.ts";
import type { Start } from "../../protocol/methods.ts";
import type { Rules } from "../../protocol/shapes.ts";
import {
  folderAt,
  folderGroups,
  groupsFor,
  mergeRules,
  restraintsOf,
  type RuleGroup,
} from "../../rules/rulebook.ts";
import type { LiveSession } from "../../sessions/live_session.ts";
import type { SessionSpec } from "../../sessions/record.ts";
import { loadEngine, rulesInForce } from "../../sessions/session_rules.ts";
import { enclosingSessions } from "../../system/processes.ts";
import type { Request } from "../services.ts";

/** The rules of the caller's folder, of the agents that it runs inside, and of the session that it forks. */
function inherited({ shellFolder }: Start, source: LiveSession | undefined, request: Request): RuleGroup[] {
  const { principal, config, home, sessions } = request;
  const agents = (principal.pid === null ? [] : enclosingSessions(principal.pid)).flatMap((id) =>
    sessions.withId(id) ?? []
  );
  const cwd = shellFolder && mayGive(principal, "shellFolder") ? folderAt(shellFolder, home.user) : undefined;
  return [
    ...cwd === undefined ? [] : folderGroups({ cwd }, config.current, home.user),
    ...[...agents, ...source ? [source] : []].flatMap(({ spec }) => rulesInForce(spec, request)),
  ];
}

/** The rules that a host is sent. They become the session's own there. */
export function rulesForHost(start: Start, presetRules: Rules, request: Request): Rules {
  const { config } = request;
  if (config.mayHideRules) throw config.problem;
  const travelling = [
    config.current.rules,
    ...inherited(start, undefined, request).map(({ rules }) => rules),
  ];
  return mergeRules([start, presetRules, restraintsOf(travelling)]);
}

/** A session's own rules. Those that it has from the config anyway are not copied, so that a change there applies. */
export function ownRulesFor(
  spec: Pick<SessionSpec, "cwd" | "worktree" | "preset">,
  start: Start,
  source: LiveSession | undefined,
  request: Request,
): Rules {
  const same = (a: RuleGroup) => (b: RuleGroup) => a.scope === b.scope && a.of === b.of;
  const live = groupsFor(spec, request.config.current, request.home.user).filter(({ scope }) =>
    scope !== "session"
  );
  const copied = inherited(start, source, request).filter((group) => !live.some(same(group)));
  return mergeRules([start, restraintsOf(copied.map(({ rules }) => rules))]);
}

/** The blanket ones among the allow rules of a start and of its preset, for a caller that may not give just any. */
export async function blanketIn(start: Start, cwd: string | undefined, request: Request): Promise<string[]> {
  const { principal, config: { current: { presets, peerPolicies } }, home } = request;
  const preset = start.preset !== undefined && Object.hasOwn(presets, start.preset)
    ? presets[start.preset]
    : undefined;
  const { allow } = mergeRules([start, may(principal, "presets") && preset?.rules || {}]);
  if (!allow || may(principal, "approvingPolicy", { policy: "approve-all", peerPolicies })) return [];
  return (await loadEngine()).blanketRules(allow, { cwd, userHome: home.user });
}
