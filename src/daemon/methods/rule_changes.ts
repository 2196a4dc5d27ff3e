/** Adding and removing rules, in a session or in the config. */
import { allHarnesses, harnessNamed } from "../../agents/harnesses.ts";
import { may } from "../../guard/authority.ts";
import { checkConfigRules, checkSessionRules, type RuleChange } from "../../guard/rule_access.ts";
import { Failure } from "../../protocol/failure.ts";
import type { Result } from "../../protocol/methods.ts";
import { checkRules, parseRule } from "../../protocol/rule_syntax.ts";
import type { Rules } from "../../protocol/shapes.ts";
import { type Decision, DECISIONS, type Human } from "../../protocol/vocabulary.ts";
import { blanketRules, unenforcedFor } from "../../rules/engine.ts";
import { mergeRules } from "../../rules/merge.ts";
import { folderAt, mainFolderOf, type RuleGroup } from "../../rules/rulebook.ts";
import { enforcerOf } from "../../sessions/agent_rules.ts";
import type { LiveSession } from "../../sessions/live_session.ts";
import { rulesInForce } from "../../sessions/session_rules.ts";
import { didYouMean } from "../../system/closest.ts";
import { expandHome, isFolder } from "../../system/paths.ts";
import type { Request } from "../services.ts";

/** Each edit parses the whole config again. */
const MAX_SINGLE_EDITS = 200;

/** Whose rules change: a session's, a folder's, or else the machine's. */
export interface Target {
  session?: LiveSession;
  cwd?: string;
}

/** The rules of some groups, one by one. */
export function listRules(groups: RuleGroup[]): Result<"rules">["rules"] {
  return DECISIONS.flatMap((decision) =>
    groups.flatMap(({ rules, scope, of }) =>
      (rules[decision] ?? []).map((rule) => ({ decision, rule, scope, of }))
    )
  );
}

/** Every group of rules in the config. */
export function configGroups({ config: { current: { rules, folderRules, presets } } }: Request): RuleGroup[] {
  return [
    { scope: "machine", rules },
    ...Object.entries(folderRules).map(([of, rules]): RuleGroup => ({ scope: "folder", of, rules })),
    ...Object.entries(presets).map(([of, { rules = {} }]): RuleGroup => ({ scope: "preset", of, rules })),
  ];
}

/** The agents for which these rules cannot be relied on: the session's, or any that this machine knows. */
export function enforcementOf(
  { deny = [], ask = [] }: Rules,
  session: LiveSession | undefined,
  { config }: Request,
) {
  const enforcers = session
    ? [enforcerOf(session.record, harnessNamed(session.spec.harness, config.current))]
    : allHarnesses(config.current).map((harness) => ({ harness }));
  return unenforcedFor(enforcers, {
    deny: deny.map((text) => parseRule(text, "deny")),
    ask: ask.map((text) => parseRule(text, "ask")),
  });
}

/** The canonical form of a folder that a call names. */
export function folderNamed(cwd: string, { home }: Request): string {
  if (/^(\/|~\/|~$)/.test(cwd) && isFolder(expandHome(cwd, home.user))) return folderAt(cwd, home.user);
  throw new Failure("cwd.unusable", `${cwd} is not a folder`);
}

/** Refuses rules that do not parse, or that this caller may not add. */
export function checkAddition(
  { session }: Target,
  added: Rules,
  { relay, proposed }: Pick<RuleChange, "relay" | "proposed">,
  request: Request,
): void {
  checkRules(added);
  const blanket = blanketRules(added.allow ?? [], { cwd: session?.spec.cwd, userHome: request.home.user });
  check(session, { added, blanket, relay, proposed }, request);
}

function check(session: LiveSession | undefined, change: RuleChange, { principal, config }: Request): void {
  if (session) checkSessionRules(principal, change, session.spec, config.current.peerPolicies);
  else checkConfigRules(principal, change);
}

/** Stores rules that `checkAddition` has passed, and returns them as their scope has them. */
export function addRules(target: Target, added: Rules, request: Request): RuleGroup {
  const group = groupOf(target, request, true);
  save(target, group, mergeRules([group.rules, added]), request);
  return { ...group, rules: mergeRules([added]) };
}

/** Removes those of the rules that the scope has, and returns them. */
export function removeRules(
  target: Target,
  named: Rules,
  relay: Human | undefined,
  request: Request,
): RuleGroup {
  // Another machine learns nothing of the config from a refusal.
  if (!target.session) check(undefined, { blanket: [] }, request);
  const group = groupOf(target, request, false);
  const split = (keep: boolean) =>
    mergeRules(DECISIONS.map((decision) => {
      const texts = new Set(named[decision]);
      return { [decision]: group.rules[decision]?.filter((text) => texts.has(text) !== keep) };
    }));
  const removed = split(false);
  if (DECISIONS.every((decision) => !removed[decision])) throw notFound(target, group, named, request);
  check(target.session, { removed, blanket: [], relay }, request);
  save(target, group, split(true), request);
  return { ...group, rules: removed };
}

function notFound(
  { session }: Target,
  { scope, of, rules }: RuleGroup,
  named: Rules,
  request: Request,
): Failure {
  const [text = ""] = DECISIONS.flatMap((decision) => named[decision] ?? []);
  const owner = session?.spec.name ?? of ?? `this ${scope}`;
  const visible = !may(request.principal, "inspect")
    ? []
    : session
    ? rulesInForce(session.spec, request)
    : configGroups(request);
  const other = listRules(visible).find((it) =>
    it.rule === text && named[it.decision as Decision] && (it.scope !== scope || it.of !== of)
  );
  const hint = other
    ? `; it is a rule of the ${[other.scope, other.of].join(" ").trim()}${
      other.scope === "preset" ? ", in config.json" : ""
    }`
    : didYouMean(text.slice(0, 100), listRules([{ scope, rules }]).map(({ rule }) => rule));
  return new Failure("rule.not_found", `${owner} has no such rule as ${text}${hint}`, {
    scope: other?.scope,
    of: other?.of,
  });
}

function groupOf({ session, cwd }: Target, request: Request, mustExist: boolean): RuleGroup {
  if (session) return { scope: "session", rules: mergeRules([session.spec]) };
  const { config: { current, problem }, home } = request;
  if (problem) throw problem;
  if (cwd === undefined) return { scope: "machine", rules: current.rules };
  const named = mustExist ? folderNamed(cwd, request) : folderAt(cwd, home.user);
  const spelling = (folder: string) =>
    Object.keys(current.folderRules).find((key) => folderAt(key, home.user) === folder);
  const main = mainFolderOf({ cwd: named });
  const of = spelling(named) ?? spelling(main) ?? main;
  return { scope: "folder", of, rules: current.folderRules[of] ?? {} };
}

function save(
  { session }: Target,
  { of, rules: before }: RuleGroup,
  after: Rules,
  { config }: Request,
): void {
  if (session) return session.setRules(after);
  const location = of === undefined ? ["rules"] : ["folderRules", of];
  if (DECISIONS.every((decision) => !after[decision])) return config.editAll([[location, undefined]]);
  // Rule by rule where that is cheap, so that the comments in a list stay.
  config.editAll(DECISIONS.flatMap((decision): [(string | number)[], unknown][] => {
    const [old, now] = [before[decision] ?? [], after[decision] ?? []];
    const [had, has] = [new Set(old), new Set(now)];
    const edits: [(string | number)[], unknown][] = [
      ...old.flatMap((text, at) => has.has(text) ? [] : [at]).reverse().map((at) => [at, undefined] as const),
      ...now.filter((text) => !had.has(text)).map((text) => [-1, text] as const),
    ].map(([at, value]) => [[...location, decision, at], value]);
    return edits.length > MAX_SINGLE_EDITS ? [[[...location, decision], now]] : edits;
  }));
}
