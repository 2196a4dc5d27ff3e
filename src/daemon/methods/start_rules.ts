/** The rules of a start: those that it asks for, and the deny and ask rules that come along from where it is made. */
import { may } from "../../guard/authority.ts";
import { mayGive } from "../../guard/start_check.ts";
import type { Start } from "../../protocol/methods.ts";
import { checkRules, escapeGlob, parseRule } from "../../protocol/rule_syntax.ts";
import type { Rules } from "../../protocol/shapes.ts";
import { mergeRules, restraintsOf } from "../../rules/merge.ts";
import { folderAt, folderGroups, groupsFor, type RuleGroup } from "../../rules/rulebook.ts";
import type { LiveSession } from "../../sessions/live_session.ts";
import type { SessionSpec } from "../../sessions/record.ts";
import { loadEngine, rulesInForce } from "../../sessions/session_rules.ts";
import { components, isInside, withoutDots } from "../../system/paths.ts";
import { enclosingSessions } from "../../system/processes.ts";
import type { Request } from "../services.ts";

/** Rules from elsewhere, and the folders that their relative paths are meant from. */
interface Inherited {
  group: RuleGroup;
  anchors: string[];
}

/** The folders here that a start is made from: the one whose work it sends, if any, and the one that it is typed in. */
function madeIn(start: Start, { principal, home }: Request): string[] {
  const folders = mayGive(principal, "shellFolder")
    ? [start.sync ? start.cwd : undefined, start.shellFolder]
    : [];
  return [...new Set(folders.flatMap((folder) => folder ? [folderAt(folder, home.user)] : []))];
}

/** The rules of the caller's folder, of the agents that it runs inside, and of the session that it forks. */
function inherited(start: Start, source: LiveSession | undefined, request: Request): Inherited[] {
  const { principal, config, home, sessions } = request;
  const agents = (principal.pid === null ? [] : enclosingSessions(principal.pid)).flatMap((id) =>
    sessions.withId(id) ?? []
  );
  const ofFolder = madeIn(start, request).flatMap((cwd) => folderGroups({ cwd }, config.current, home.user));
  return [
    ...ofFolder.map((group) => ({ group, anchors: group.folders ?? [] })),
    ...[...agents, ...source ? [source] : []].flatMap((session) => inheritedFrom(session, request)),
  ];
}

function inheritedFrom({ spec }: LiveSession, request: Request): Inherited[] {
  return rulesInForce(spec, request).map((group) => ({ group, anchors: [spec.cwd, ...group.folders ?? []] }));
}

/** Those deny and ask rules whose paths are relative, each with the names from `respell` in place of its own. */
function withPaths(rules: Rules, respell: (names: string[]) => string): Rules {
  const moved = (texts: string[] = []) =>
    texts.flatMap((text) => {
      const rule = parseRule(text, "deny");
      const pattern = rule.tool === "Read" || rule.tool === "Edit" ? rule.pattern : undefined;
      return pattern?.base === "folder" || pattern?.base === "slash"
        ? `${rule.tool}(${respell(pattern.names)})`
        : [];
    });
  return { deny: moved(rules.deny), ask: moved(rules.ask) };
}

/** The rules that a host is sent. They become the session's own there. */
export function rulesForHost(start: Start, request: Request): Rules {
  const { config } = request;
  if (config.mayHideRules) throw config.problem;
  const [cwd] = madeIn(start, request);
  return mergeRules([
    start,
    restraintsOf([config.current.rules, ...travelling(inherited(start, undefined, request), cwd)]),
  ]);
}

/** The deny and ask rules that a session takes to another machine, from every scope. */
export function restraintsToCarry(session: LiveSession, request: Request): Rules {
  if (request.config.mayHideRules) throw request.config.problem;
  return restraintsOf(travelling(inheritedFrom(session, request), session.spec.cwd));
}

/** Rules for a folder elsewhere that stands for `cwd`. */
function travelling(inheritance: Inherited[], cwd: string | undefined): Rules[] {
  return inheritance.flatMap(({ group: { rules }, anchors }) => [
    rules,
    // The folder there may stand for the one that the command is typed in, and not for the one above that has the rules.
    ...anchors.filter((anchor) => cwd !== undefined && cwd !== anchor && isInside(cwd, anchor)).map((
      anchor,
    ) =>
      withPaths(rules, (names) => [...components(cwd!.slice(anchor.length)).fill(".."), ...names].join("/"))
    ),
  ]);
}

/** A session's own rules. Those that it has from the config anyway are not copied, so that a change there applies. */
export function ownRulesFor(
  spec: Pick<SessionSpec, "cwd" | "worktree" | "copy" | "preset">,
  start: Start,
  source: LiveSession | undefined,
  request: Request,
): Rules {
  const live = groupsFor(spec, request.config.current, request.home.user).filter(({ scope }) =>
    scope !== "session"
  );
  const copies = inherited(start, source, request).flatMap(({ group: { rules, scope, of }, anchors }) => {
    const same = live.find((group) => group.scope === scope && group.of === of);
    // From another folder, a relative path would guard other files.
    const elsewhere = anchors.filter((anchor) => anchor !== spec.cwd && !same?.folders?.includes(anchor));
    return [
      ...same ? [] : [rules],
      ...elsewhere.map((anchor) =>
        withPaths(rules, (names) => `/${withoutDots([escapeGlob(anchor), ...names].join("/"))}`)
      ),
    ];
  });
  const own = mergeRules([start, restraintsOf(copies)]);
  checkRules(own);
  return own;
}

/** The rules of this machine's preset of that name. */
export function presetRules(
  name: string | undefined,
  { principal, config: { current: { presets } } }: Request,
): Rules {
  return name !== undefined && may(principal, "presets") && Object.hasOwn(presets, name) &&
      presets[name]!.rules || {};
}

/** The blanket ones among the allow rules of a start and of its preset, for a caller that may not give just any. */
export async function blanketIn(start: Start, cwd: string | undefined, request: Request): Promise<string[]> {
  const { principal, config: { current: { peerPolicies } }, home } = request;
  const { allow } = mergeRules([start, presetRules(start.preset, request)]);
  if (!allow || may(principal, "approvingPolicy", { policy: "approve-all", peerPolicies })) return [];
  return (await loadEngine()).blanketRules(allow, { cwd, userHome: home.user });
}
