/** The command that helps with any other failure. It is built here, from what the caller asked, never by a host. */
import { builtInHarness } from "../agents/harnesses.ts";
import type { HostRoute } from "../hosts/route.ts";
import type { Failure } from "../protocol/failure.ts";
import type { Method, Params, Start } from "../protocol/methods.ts";
import type { Reason } from "../protocol/reasons.ts";
import { generateName, NAME_PATTERN, refOf, splitRef } from "../protocol/vocabulary.ts";
import { acpmux } from "../system/shell_words.ts";
import { flag, here, onHost, promptScript, type Script, startOnlyArgs, typedArgs } from "./commands.ts";
import { explainRefusedStart } from "./refused_start.ts";

/** The request that failed. */
export interface Attempt {
  method: Method;
  params: Record<string, unknown>;
  /** The host that it went to; absent for this daemon. */
  route?: HostRoute;
}

interface Remedy {
  script?: Script;
  then?: Script;
  message?: string;
}

interface Situation extends Attempt {
  failure: Failure;
  /** The session as the caller would type it, and its name on its host. */
  ref: string;
  name: string;
  start?: Start;
}

const run = (...args: string[]): Remedy => ({ script: here(["acpmux", ...args]) });

/** Commands for the machine where the failure happened. */
function there({ route }: Attempt, command: string[], terminal = false): Script {
  return route ? onHost(route, [command], { terminal }) : here(command);
}

const REMEDIES: Partial<Record<Reason, (situation: Situation) => Remedy | undefined>> = {
  "access.denied": ({ route, failure }) =>
    route && {
      script: onHost(route, [["acpmux", "token", "--peer"]]),
      message: `${failure.message}; give this link a peer token with acpmux host add --peer-token`,
    },
  "agent.auth_required": (s) => {
    const login = builtInHarness(s.failure.facts.harness)?.login;
    return login && { script: there(s, login, true) };
  },
  "agent.value_unknown": (s) => {
    const { setting } = s.failure.facts;
    if (!s.start) return run("info", s.ref);
    return {
      script: here(
        typedArgs({
          ...s.start,
          ...(setting === "model" || setting === "effort") && { [setting]: undefined },
        }),
      ),
    };
  },
  "cwd.unusable": localStart,
  "harness.not_installed": (s) => {
    return {
      script: there(s, builtInHarness(s.failure.facts.harness)?.install ?? ["acpmux", "harness", "ls"]),
    };
  },
  "harness.unknown": ({ route }) =>
    route?.servedAs === "remote" ? undefined : run("harness", "ls", ...flag("--host", route?.name)),
  "host.link_lost": (s) => {
    if (s.start) {
      return s.start.name ? { script: here(startOnlyArgs({ ...s.start, ensure: true })) } : listing(s);
    }
    return s.name ? run("info", s.ref) : listing(s);
  },
  "host.version_skew": (s) =>
    s.route?.ssh
      ? run("host", "update", s.route.name)
      : { script: there(s, ["acpmux", "daemon", "restart"]) },
  "mode.person_required": (s) => s.start ? localStart(s) : setAsPerson(s),
  "name.taken": nameTaken,
  "permission.ambiguous": () => run("pending"),
  "permission.not_pending": () => run("pending"),
  "permission.person_required": refusedAllow,
  "policy.person_required": setAsPerson,
  "prompt.not_found": ({ ref }) => run("queue", ref),
  "queue.full": ({ ref }) => run("queue", ref),
  "remote.field_refused": setAsPerson,
  "session.ambiguous": listing,
  "session.closed": ({ route, failure }) => {
    const { name } = failure.facts;
    return typeof name === "string" && NAME_PATTERN.test(name)
      ? run("ensure", name, ...flag("--host", route?.name), "-d")
      : undefined;
  },
  "session.not_found": listing,
  "worktree.not_repository": ({ start }) =>
    start && { script: here(typedArgs({ ...start, worktree: false })) },
};

/** The failure with the command that helps, where there is one. */
export function withRemedy(failure: Failure, attempt: Attempt): Failure {
  const { method, params, route } = attempt;
  const start = method === "start" ? params as Start : undefined;
  const refusal = start && route && explainRefusedStart(failure, start, route);
  if (refusal) return refusal;

  const ref = typeof params.session === "string" ? params.session : "";
  const remedy = Object.hasOwn(REMEDIES, failure.reason) && failure.facts.try === undefined
    ? REMEDIES[failure.reason]!({ ...attempt, failure, start, ref, name: splitRef(ref).name })
    : undefined;
  const { script, then, message = failure.message } = remedy ?? {};
  const said = route && failure.facts.host === undefined ? `on ${route.name}: ${message}` : message;
  return failure.retold({
    ...failure.facts,
    ...route && { host: route.name },
    ...script && { try: script.line, runOn: script.runOn, then: then?.line },
  }, said);
}

function listing({ route }: Situation): Remedy {
  return run("ls", ...flag("--host", route?.name));
}

/** A local start with a missing folder, or a mode that only a person may name. */
function localStart({ start, failure, route }: Situation): Remedy | undefined {
  if (!start || route) return undefined;
  const { cause } = failure.facts;
  const mkdir = cause === "missing" ? [["mkdir", "-p", start.cwd!]] : [];
  const fixed = cause === "unusable" ? { ...start, cwd: undefined, scratch: true, worktree: false } : start;
  if (start.mode === undefined) return { script: here(...mkdir, typedArgs(fixed)) };
  const name = start.name ?? generateName(start.harness);
  const set = ["acpmux", "set", name, `mode=${start.mode}`];
  return {
    script: here(...mkdir, startOnlyArgs({ ...fixed, name })),
    then: here(set, ...promptScript(start, name)?.steps.map(({ argv }) => argv) ?? []),
    message:
      `${failure.message}; start it in its asking mode, then set the mode (from a terminal, unless it asks too)`,
  };
}

function nameTaken({ start, params, failure, route, ref }: Situation): Remedy {
  if (!start) return run("rename", ref, generateName(String(params.name)));
  // To a link served as remote, the session with that name may not exist.
  if (failure.facts.hidden) return { script: here(typedArgs({ ...start, name: generateName(start.name) })) };
  const existing = refOf(route?.name, start.name ?? "");
  const ensure = here(startOnlyArgs({ ...start, ensure: true }));
  return {
    script: ensure,
    then: promptScript({ ...start, command: start.command && { ...start.command, remove: false } }, existing),
    message: `${failure.message}; use that session with ensure or ${
      acpmux("attach", existing)
    }, or pick another name`,
  };
}

function setAsPerson(s: Situation): Remedy | undefined {
  if (s.method !== "set") return undefined;
  const { policy, mode, model, effort, shared } = s.params as Params<"set">;
  const pairs = Object.entries({ policy, mode, model, effort, shared }).filter(([, value]) =>
    value !== undefined
  );
  return {
    script: there(s, ["acpmux", "set", s.name, ...pairs.map(([key, value]) => `${key}=${value}`)], true),
    message: `${s.failure.message}; a person has to type the command in a terminal`,
  };
}

function refusedAllow({ failure, params, route, ref, name }: Situation): Remedy {
  const id = flag("--id", params.id as string | undefined);
  const onlyThere = failure.facts.servedAs === "remote";
  const session = onlyThere ? name : ref;
  const where = onlyThere ? ` on ${route?.name ?? "the session's host"} itself` : "";
  return {
    ...run("deny", ref, ...id),
    message:
      `only a person may allow a request: type ${acpmux("allow", session, ...id)} or ${
        acpmux("attach", session)
      } ` +
      `in a terminal${where}. The request is still pending. A session that should not ask gets its policy when it ` +
      `starts (--policy). ${acpmux("deny", ref, ...id)} rejects the request; it is not a retry`,
  };
}
