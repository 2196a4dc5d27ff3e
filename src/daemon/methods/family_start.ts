/** A start that an agent makes through the tools of `acpmux mcp`. It gets nothing that its parent does not have. */
import { may, principalFor } from "../../guard/authority.ts";
import { typedArgs } from "../../hint/commands.ts";
import { Failure } from "../../protocol/failure.ts";
import type { Result, Start } from "../../protocol/methods.ts";
import { startOptionNamed } from "../../protocol/start_options.ts";
import { isGiven, POLICIES } from "../../protocol/vocabulary.ts";
import { mergeRules, restraintsOf } from "../../rules/merge.ts";
import type { LiveSession } from "../../sessions/live_session.ts";
import { rulesInForce } from "../../sessions/session_rules.ts";
import { expandHome, isInside, realPath } from "../../system/paths.ts";
import { shellJoin } from "../../system/shell_words.ts";
import { Git } from "../../workspace/git.ts";
import { ownFolderOf } from "../../workspace/own_folder.ts";
import { sendWork } from "../code/sending.ts";
import type { Request, RoutingRequest } from "../services.ts";

/** What such a start may give. An option that is added later is refused until it is listed. */
const OPTIONS: (keyof Start)[] = [
  ...[
    "host",
    "harness",
    "model",
    "effort",
    "name",
    "cwd",
    "scratch",
    "sync",
    "copy",
    "depth",
    "worktree",
  ] as const,
  ...[
    "setup",
    "policy",
    "ask",
    "deny",
    "systemPrompt",
    "questions",
    "tags",
    "orchestrate",
    "parent",
    "viaTools",
  ] as const,
  ...["shellEnv", "shellFolder", "progressId", "command", "lease"] as const,
];
/** A rule about a path that is read from the session's folder, and so would mean another in a folder below it. */
const RELATIVE_RULE = /^(Read|Edit|Write)\((?!\/\/|~\/|\*\*\/)/;

/** The starts under way, by the id of their family's first session. */
const starting = new Map<string, number>();

const refused = (message: string, ...fields: string[]) => new Failure("family.refused", message, { fields });

/** Judges the start as the parent's, and makes it as whoever began the family, through `dispatch`. */
export async function startInFamily(
  asked: Start,
  request: RoutingRequest,
  dispatch: (start: Start, request: Request) => Promise<Result<"start">>,
): Promise<Result<"start">> {
  const parent = request.sessions.resolve(asked.parent ?? "", false);
  const { id, startedBy, untrustedFiles, family: above } = parent.spec;
  const family = { root: above?.root ?? id, depth: (above?.depth ?? 0) + 1, untrusted: untrustedFiles };
  checkLimits(family, request);
  starting.set(family.root, (starting.get(family.root) ?? 0) + 1);
  try {
    const founder = principalFor(startedBy, request.principal.pid);
    const start = { ...await confine(asked, parent, request), family };
    if (may(founder, "localOptions")) return await dispatch(start, request);
    if (start.host !== undefined) {
      throw refused(`another machine began this family, so it stays on this one`, "host");
    }
    if (start.sync && !may(founder, "code")) {
      throw refused("a caller with the token alone began this family, so it sends no code", "sync");
    }
    // The folder that acpmux made for the parent is in no root.
    const isParents = !start.sync && !start.worktree && ownFolderOf(parent.spec) !== null &&
      start.cwd === realPath(parent.spec.cwd);
    const placed = start.sync
      ? await sendWork(start, request)
      : isParents
      ? { ...start, cwd: undefined, scratch: true }
      : start;
    const given = Object.entries(placed).filter(([name]) => !startOptionNamed(name)?.staysHere);
    return await dispatch(Object.fromEntries(given), { ...request, principal: founder });
  } catch (error) {
    if (!(error instanceof Failure) || error.facts.try || !/^(family|remote)\./.test(error.reason)) {
      throw error;
    }
    throw error.withFacts(
      { ...error.facts, try: shellJoin(typedArgs(asked)) },
      `${error.message}. A person can start it here`,
    );
  } finally {
    const left = starting.get(family.root)! - 1;
    if (left > 0) starting.set(family.root, left);
    else starting.delete(family.root);
  }
}

function checkLimits(
  { root, depth }: { root: string; depth: number },
  { config, sessions, hosts }: Request,
): void {
  const limits = config.current.familyLimits;
  const members = [...sessions.list(), ...hosts.all().flatMap((host) => host.sessions())]
    .filter(({ sessionId, family, status }) => status !== "closed" && (family ?? sessionId) === root);
  const problem = depth > limits.depth
    ? `a family is ${limits.depth} deep at most`
    : members.length + (starting.get(root) ?? 0) >= limits.sessions &&
      `a family has ${limits.sessions} open sessions at most, so kill one first`;
  if (problem) {
    throw new Failure("family.too_large", `${problem}; familyLimits in the config says so`, {
      limits,
      try: "acpmux ls --tree",
    });
  }
}

/** The start with the parent's policy, restraints and environment. @throws {Failure} If it asks for more. */
async function confine(asked: Start, parent: LiveSession, request: Request): Promise<Start> {
  const { spec } = parent;
  const others = Object.entries(asked).flatMap(([name, value]) =>
    isGiven(value) && !OPTIONS.includes(name as keyof Start) ? [name] : []
  );
  if (others.length > 0) throw refused(`a start through the tools takes no ${others.join(", ")}`, ...others);
  const { policy = spec.policy } = asked;
  if (POLICIES.indexOf(policy) > POLICIES.indexOf(spec.policy)) {
    throw refused(
      `${spec.name} runs under ${spec.policy}, so it cannot start a session under ${policy}`,
      "policy",
    );
  }
  const restraints = restraintsOf(rulesInForce(spec, request).map(({ rules }) => rules));
  const unreadable = [...restraints.deny ?? [], ...restraints.ask ?? []].find((rule) =>
    rule.startsWith("Read")
  );
  if (asked.copy?.length && (unreadable || spec.policy === "deny-all")) {
    throw refused(`${spec.name} is under ${unreadable ?? spec.policy}, so it sends no ignored files`, "copy");
  }
  const shellEnv = await parent.environment();
  let { cwd } = asked;
  if (cwd !== undefined) {
    const own = realPath(spec.cwd) ?? spec.cwd;
    const real = asked.host === undefined || asked.sync ? realPath(expandHome(cwd, request.home.user)) : null;
    if (real === null || !isInside(real, own)) {
      throw refused(`${cwd} is not a folder inside ${own}, which is that of ${spec.name}`, "cwd");
    }
    const relative = [...restraints.deny ?? [], ...restraints.ask ?? []].find((rule) =>
      RELATIVE_RULE.test(rule)
    );
    if (real !== own && relative) {
      throw refused(`the rule ${relative} would not hold in a folder below ${own}`, "cwd");
    }
    if (asked.sync || asked.worktree) {
      const top = (await new Git(shellEnv).run(real, "rev-parse", "--show-toplevel")).stdout.replace(
        /\n$/,
        "",
      );
      if (top !== "" && !isInside(realPath(top) ?? top, ownFolderOf(spec) ?? own)) {
        throw refused(
          `that would copy all of ${top}, and ${spec.name} has only ${own}`,
          asked.sync ? "sync" : "worktree",
        );
      }
    }
    cwd = real;
  }
  return {
    ...asked,
    ...mergeRules([asked, restraints]),
    viaTools: undefined,
    policy,
    cwd,
    shellFolder: undefined,
    shellEnv: asked.shellEnv && shellEnv,
  };
}
