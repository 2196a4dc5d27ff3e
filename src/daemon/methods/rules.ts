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
import { mergeRules } from "../../rules/merge.ts";
import { folderAt, mainFolderOf, type RuleGroup } from "../../rules/rulebook.ts";
import { clip } from "../../system/inert_text.ts";
import { serverNames } from "../../sessions/record.ts";
import type { LiveSession } from "../../sessions/live_session.ts";
import { type Judged, loadEngine, placeOf, ruleOn, rulesInForce } from "../../sessions/session_rules.ts";
import { isFolder } from "../../system/paths.ts";
import type { Handlers, Request } from "../services.ts";
import {
  addRules,
  checkAddition,
  configGroups,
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
  if (!/^\w+(\(|$)|^mcp__/.test(text)) {
    const rule = `Bash(${clip(text, 200)})`;
    throw new Failure("rule.invalid", `an act names its tool, as in ${rule}`, {
      rule: clip(text, 200),
      position: 1,
    });
  }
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

/** Applies a change to the sessions that it may concern, and says where it does not do what it seems to. */
async function changed(group: RuleGroup, target: Target, added: boolean, request: Request) {
  const { session } = target;
  const affected = session ? [session] : request.sessions.open();
  const later = await Promise.all(affected.map(async (it) => await it.applyRules() ? [it.spec.name] : []));
  const { unenforced, warnings } = enforcementOf(added ? group.rules : {}, session, request);
  const { allow = [], ask = [], deny = [] } = group.rules;
  if (added && allow.length > 0) {
    const before = listRules(rulesInForce(judgedFor(target, request), request)).filter((it) =>
      it.decision !== "allow"
    );
    for (const { decision, rule, scope } of before.filter(({ rule }) => allow.includes(rule))) {
      warnings.push(`the ${scope} has ${rule} under ${decision}, which comes before allow`);
    }
  }
  const onHosts = session || ask.length + deny.length === 0
    ? []
    : request.hosts.all().flatMap((host) => host.sessions()).filter(({ status }) => status !== "closed");
  if (onHosts[0]) {
    const more = onHosts.length > 1 ? ` and ${onHosts.length - 1} more` : "";
    warnings.push(
      `sessions that already run on hosts (${
        onHosts[0].ref
      }${more}) keep the rules that they started with; ` +
        `to change one, give this command --session ${onHosts[0].ref}`,
    );
  }
  return { rules: listRules([group]), unenforced, warnings, later: later.flat() };
}

const NO_ONCE = 'a rule answers with the agent\'s "allow once", and with no other option';

function unavailable(id: string, because = ""): Failure {
  return new Failure("rule.unavailable", `no rule can allow request ${id}: ${because}. It still waits`);
}

/** The rules that would allow a waiting request from now on. */
function suggestFor(session: LiveSession, id: string | undefined, request: Request): Result<"rule_suggest"> {
  const { spec, record: { state } } = session;
  const { request: waiting, toolCall } = session.permission(id);
  checkTakesAllowRules(spec.name, spec.startedBy);
  const place = placeOf(spec, state.environment?.variables, request);
  const act = readAct(actOf(toolCall, spec.harness, serverNames(spec)), place);
  const { rules, because } = waiting.allowOption === undefined
    ? suggestRules(act, ruleSetOf(rulesInForce(spec, request)), place)
    : { rules: [], because: NO_ONCE };
  if (rules.length > 0) {
    return {
      id: waiting.id,
      rules,
      folder: !hasNoFolder(spec) && may(request.principal, "widenRules") ? mainFolderOf(spec) : null,
    };
  }
  throw unavailable(waiting.id, because);
}

/** Allows a request for `by`, who may, and adds the rules that allow its like. */
export async function allowAlways(
  session: LiveSession,
  params: Params<"allow">,
  by: string,
  request: Request,
) {
  await loadEngine();
  const { id, allowOption } = session.permission(params.id).request;
  // Checked before any rule is stored, so that a request which cannot be answered changes nothing.
  if (params.optionId !== undefined || allowOption !== undefined) throw unavailable(id, NO_ONCE);
  if (params.always === "folder" && hasNoFolder(session.spec)) {
    throw unavailable(id, "a scratch folder has no rules");
  }
  const added = { allow: params.rules ?? suggestFor(session, id, request).rules };
  const target = params.always === "folder" ? { cwd: mainFolderOf(session.spec) } : { session };
  checkTakesAllowRules(session.spec.name, session.spec.startedBy);
  checkAddition(target, added, { relay: params.relay, proposed: !params.rules }, request);
  // Nothing is awaited between the two, so no rule answers the request in the person's place.
  const group = addRules(target, added, request);
  const { title } = session.answer("allow", { id }, by);
  const { rules } = await changed(group, target, true, request);
  return {
    session: session.summary,
    id,
    title,
    rules: rules.map(({ rule }) => rule),
    scope: group.scope,
    of: group.of,
  };
}

export const RULE_HANDLERS: Handlers<keyof typeof RULE_METHODS> = {
  rules(params, request) {
    const target = targetOf(params, request);
    const { principal, home } = request;
    const seesAll = may(principal, "inspect");
    if (!target.session && !seesAll) {
      throw new Failure(
        "access.denied",
        `a ${principal.servedAs} caller can list only a session's own rules`,
      );
    }
    const groups = target.session || target.cwd !== undefined
      ? rulesInForce(judgedFor(target, request), request).filter(({ scope }) =>
        scope === "session" || seesAll
      )
      : configGroups(request);
    const { unenforced, warnings } = enforcementOf(
      mergeRules(groups.map(({ rules }) => rules)),
      target.session,
      request,
    );
    for (const { scope, of = "" } of groups) {
      if (scope === "folder" && !isFolder(folderAt(of, home.user))) {
        warnings.push(`${of} has rules, but is not a folder`);
      }
    }
    if (!seesAll) {
      warnings.push("the host's own rules are in force too, but are not shown to the token alone");
    }
    return { rules: listRules(groups), unenforced, warnings };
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
    checkAddition(target, params.rules, { relay: params.relay }, request);
    return await changed(addRules(target, params.rules, request), target, true, request);
  },

  async rule_remove(params, request) {
    await loadEngine();
    const target = targetOf(params, request);
    return await changed(removeRules(target, params.rules, params.relay, request), target, false, request);
  },
};

/** Whether no folder of the user's on this machine stands behind the session's, for rules to belong to. */
function hasNoFolder({ scratch, copy }: LiveSession["spec"]): boolean {
  return scratch || copy !== undefined && copy.origin === undefined;
}
