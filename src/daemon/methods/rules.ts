/** The methods about permission rules. The daemon loads them when one is first called. */
import type { Act } from "../../agents/acts.ts";
import { seesSharedOnly } from "../../guard/access.ts";
import { may } from "../../guard/authority.ts";
import { checkTakesAllowRules } from "../../guard/rule_access.ts";
import { Failure } from "../../protocol/failure.ts";
import type { Params, Result } from "../../protocol/methods.ts";
import type { RULE_METHODS } from "../../protocol/methods/rules.ts";
import { parseRule } from "../../protocol/rule_syntax.ts";
import { actOf, readAct, ruleSetOf, suggestRules } from "../../rules/engine.ts";
import { mainFolderOf, mergeRules, type RuleGroup } from "../../rules/rulebook.ts";
import type { LiveSession } from "../../sessions/live_session.ts";
import { type Judged, loadEngine, placeOf, ruleOn, rulesInForce } from "../../sessions/session_rules.ts";
import type { Handlers, Request } from "../services.ts";
import {
  addRules,
  checkAddition,
  enforcementOf,
  folderNamed,
  listRules,
  removeRules,
  type Target,
} from "./rule_changes.ts";

/** The kind that ACP gives each tool's calls, which is what a policy goes by. */
const KINDS = { Bash: "execute", Read: "read", Edit: "edit", WebFetch: "fetch", WebSearch: "fetch" };

function targetOf(
  { session, cwd }: { session?: string; cwd?: string },
  { sessions, principal }: Request,
): Target {
  if (session === undefined) return { cwd };
  if (cwd !== undefined) throw new Failure("rpc.invalid_params", "give session or cwd, not both");
  return { session: sessions.resolve(session, seesSharedOnly(principal)) };
}

/** The session, or else one that its caller might start in the folder. */
function judgedFor({ session, cwd }: Target, request: Request): Judged {
  const { config, principal, home } = request;
  return session?.spec ?? {
    cwd: cwd === undefined ? home.scratch : folderNamed(cwd, request),
    policy: may(principal, "defaultPolicy") ? config.current.permissionPolicy : "ask",
    startedBy: principal.servedAs,
  };
}

/** Reads `Bash(LINE)`, `Edit(PATH)`, `WebFetch(URL)` and the like. */
function parseAct(text: string): Act {
  const [, name = text, inner = ""] = /^(\w+)\(([^]*)\)$/.exec(text) ?? [];
  const { tool } = parseRule(name, "deny");
  switch (tool) {
    case "Bash":
      return { tool, line: inner };
    case "Read":
    case "Edit":
      return { tool, paths: [inner.replace(/^\/\//, "/")].filter(Boolean), complete: inner !== "" };
    case "WebFetch":
      return { tool, urls: [inner.replace(/^domain:|^(?=.)(?!\w+:\/\/)/, "https://")].filter(Boolean) };
    case "WebSearch":
      return { tool };
    case "mcp":
      return { tool, names: [name] };
  }
}

async function changed(group: RuleGroup, { session }: Target, added: boolean, request: Request) {
  const affected = session ? [session] : request.sessions.open();
  const later = await Promise.all(affected.map(async (it) => await it.applyRules() ? [it.spec.name] : []));
  return {
    rules: listRules([group]),
    ...enforcementOf(added ? group.rules : {}, session, request),
    later: later.flat(),
  };
}

/** The rules that would allow a waiting request from now on. */
function suggestFor(session: LiveSession, id: string | undefined, request: Request): Result<"rule_suggest"> {
  const { spec, record: { state } } = session;
  const { request: waiting, toolCall } = session.permission(id);
  checkTakesAllowRules(spec.name, spec.startedBy);
  const place = placeOf(spec, state.environment?.variables, request);
  const act = readAct(actOf(toolCall, spec.harness), place);
  const { rules, because } = waiting.allowOption === undefined
    ? suggestRules(act, ruleSetOf(rulesInForce(spec, request)), place)
    : { rules: [], because: 'the agent offers no "allow once", which a rule answers with' };
  if (rules.length > 0) return { id: waiting.id, rules, folder: spec.scratch ? null : mainFolderOf(spec) };
  throw new Failure(
    "rule.unavailable",
    `no rule can allow request ${waiting.id}: ${because}. It still waits`,
  );
}

/** Allows a request for `by`, who may, and adds the rules that allow its like. */
export async function allowAlways(
  session: LiveSession,
  params: Params<"allow">,
  by: string,
  request: Request,
) {
  await loadEngine();
  const { id } = session.permission(params.id).request;
  const added = { allow: params.rules ?? suggestFor(session, id, request).rules };
  const target = params.always === "folder" ? { cwd: mainFolderOf(session.spec) } : { session };
  checkTakesAllowRules(session.spec.name, session.spec.startedBy);
  checkAddition(target, added, params.relay, request);
  // Nothing is awaited between the two, so no rule answers the request in the person's place.
  const group = addRules(target, added, request);
  const { title } = session.answer("allow", { id, optionId: params.optionId }, by);
  const { rules } = await changed(group, target, true, request);
  return { session: session.summary, id, title, rules: rules.map(({ rule }) => rule), scope: group.scope };
}

export const RULE_HANDLERS: Handlers<keyof typeof RULE_METHODS> = {
  rules(params, request) {
    const target = targetOf(params, request);
    const { principal, config: { current: config } } = request;
    if (!target.session && !may(principal, "inspect")) {
      throw new Failure(
        "access.denied",
        `a ${principal.servedAs} caller can list only a session's own rules`,
      );
    }
    const groups: RuleGroup[] = target.session || target.cwd !== undefined
      ? rulesInForce(judgedFor(target, request), request)
        .filter(({ scope }) => scope === "session" || may(principal, "inspect"))
      : [
        { scope: "machine", rules: config.rules },
        ...Object.entries(config.folderRules).map(([of, rules]) => ({ scope: "folder" as const, of, rules })),
        ...Object.entries(config.presets).map(([of, { rules = {} }]) => ({
          scope: "preset" as const,
          of,
          rules,
        })),
      ];
    const all = mergeRules(groups.map(({ rules }) => rules));
    return { rules: listRules(groups), ...enforcementOf(all, target.session, request) };
  },

  async rule_check(params, request) {
    await loadEngine();
    const [target, act] = [targetOf(params, request), parseAct(params.act)];
    const judged = judgedFor(target, request);
    const asked = {
      kind: act.tool in KINDS ? KINDS[act.tool as keyof typeof KINDS] : "other",
      paths: "paths" in act ? act.paths : [],
      act: () => act,
    };
    const ruling = ruleOn(asked, judged, target.session?.record.state.environment?.variables, request);
    const { decision, rule } = ruling;
    const restraint = rule === null || decision === "allow" ? {} : { [decision]: [rule] };
    return { ...ruling, policy: judged.policy, ...enforcementOf(restraint, target.session, request) };
  },

  rule_suggest: ({ session, id }, request) =>
    suggestFor(targetOf({ session }, request).session!, id, request),

  async rule_add(params, request) {
    await loadEngine();
    const target = targetOf(params, request);
    checkAddition(target, params.rules, params.relay, request);
    return await changed(addRules(target, params.rules, request), target, true, request);
  },

  async rule_remove(params, request) {
    await loadEngine();
    const target = targetOf(params, request);
    return await changed(removeRules(target, params.rules, params.relay, request), target, false, request);
  },
};
