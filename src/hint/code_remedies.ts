/** The commands that help when code could not be sent, brought back or moved. */
import type { Method, Start } from "../protocol/methods.ts";
import { movedTo } from "../protocol/shapes.ts";
import { generateName, POLICIES, splitRef } from "../protocol/vocabulary.ts";
import { flag, here, onHost, type Script, startAgain, typedArgs } from "./commands.ts";
import { hostPath } from "./refused_start.ts";
import type { FailedAttempt } from "./attempt.ts";

/** The commands that take the same parameters as their methods, each with those that are arguments. */
const ARGUMENTS: Partial<Record<Method, string[]>> = {
  apply: ["session"],
  pull: ["session"],
  sync: ["session"],
  move: ["session", "to"],
  export: ["session"],
  import: ["file"],
};
const FLAGS = ["host", "cwd", "name", "policy", "depth", "branch", "copy", "markers", "settings"];

/** The command that made the call, with some parameters changed; undefined if it is none of those. */
function retyped(
  { method, params, start }: FailedAttempt,
  changed: Record<string, unknown> = {},
): Script | undefined {
  if (start) return here(typedArgs({ ...start, ...changed }));
  const [names, all] = [ARGUMENTS[method], { ...params, ...changed }];
  if (!names) return undefined;
  if (all.cwd === (all.shellEnv as Start["shellEnv"])?.PWD) all.cwd = undefined;
  const flags = FLAGS.flatMap((name) =>
    [all[name]].flat().flatMap((value) =>
      value === true ? [`--${name}`] : value ? flag(`--${name}`, String(value)) : []
    )
  );
  const agent = (all.harness ?? all.model) === undefined
    ? undefined
    : [all.harness ?? "", ...all.model ? [all.model] : []].join("/");
  const archive = method === "export" ? flag("--archive", String(all.file)) : [];
  return here([
    "acpmux",
    method,
    ...names.map((name) => String(all[name])),
    ...archive,
    ...flags,
    ...flag("-m", agent),
  ]);
}

/** What helps with a failure that is about code, or with any failure of a move or an import. */
export function codeRemedy(
  s: FailedAttempt,
): { script?: Script; then?: Script; message?: string } | undefined {
  const { method, params, failure: { reason, facts }, route, ref, start } = s;
  const folder = hostPath.safeParse(facts.cwd).data;
  const arrives = method === "move" || method === "import";
  switch (reason) {
    case "merge.conflict":
      return facts.inTheWay ? {} : { script: retyped(s, { markers: true }) };
    case "permission.person_required":
      if (method === "queue") return { script: here(["acpmux", "queue", ref, "--release"]) };
      return method === "apply" ? { script: retyped(s, { settings: true }) } : undefined;
    case "branch.refused":
      return {
        script: retyped(s, { branch: generateName(`acpmux-${splitRef(ref).name.replace(/\W/g, "-")}`) }),
      };
    case "code.too_large":
      if (!facts.hasHistory || params.depth === 1 || !start && method !== "move" && method !== "export") {
        return {};
      }
      return start ? startAgain({ ...start, depth: 1 }, false) : { script: retyped(s, { depth: 1 }) };
    case "code.not_repository": {
      // A whole home folder must not be sent on a suggestion.
      const sends = !facts.bare && (start || method === "move" || method === "export") && folder &&
        folder !== (params.shellEnv as Start["shellEnv"])?.HOME;
      if (sends) return { script: onHost(route, [["git", "-C", folder, "init"]]), then: retyped(s) };
      const takesCwd = start?.sync || ["apply", "pull", "sync"].includes(method);
      return takesCwd ? { message: `${s.failure.message}; run this in one, or name one with --cwd` } : {};
    }
    case "code.unfinished":
      return folder ? { script: onHost(route, [["git", "-C", folder, "status"]]) } : {};
    case "code.not_own_folder":
      return { script: here(["acpmux", "diff", ref]) };
    case "cwd.unusable":
      if (facts.restorable === true && ref !== "") return { script: here(["acpmux", "undo", ref]) };
      return start?.sync || ["apply", "pull", "sync", "stage"].includes(method) && !route ? {} : undefined;
    case "checkpoint.not_found":
      return { script: here(["acpmux", "diff", ref]) };
    case "session.moved": {
      const to = movedTo.shape.ref.safeParse(facts.movedTo).data;
      // On the machine that it has left, the name of a session on the mover's own machine is still this one's.
      if (!to || !route && !to.includes("/")) return {};
      const again = method !== "move" && !start ? retyped(s, { session: to }) : undefined;
      return { script: again ?? here(["acpmux", "info", to]) };
    }
    case "session.moving":
      return { script: here(["acpmux", "host", "ls"]) };
    case "remote.cwd_outside_roots": {
      const repository = hostPath.safeParse(facts.repository).data;
      return repository
        ? { script: onHost(route, [["acpmux", "root", "add", repository]]), then: retyped(s) }
        : undefined;
    }
    case "host.link_lost":
      // These change nothing, or nothing more the second time.
      return !start && ARGUMENTS[method] && method !== "import" ? { script: retyped(s) } : undefined;
    case "name.taken":
      return arrives
        ? {
          script: retyped(s, {
            name: generateName(String(params.name ?? (splitRef(ref).name || "imported"))),
          }),
        }
        : undefined;
    case "harness.unknown":
      return arrives
        ? { script: here(["acpmux", "harness", "ls", ...flag("--host", route?.name)]) }
        : undefined;
    case "agent.value_unknown":
      // With an agent named and no model, it gets that agent's default.
      return arrives && typeof facts.harness === "string"
        ? { script: retyped(s, { harness: facts.harness, model: undefined }) }
        : undefined;
    case "remote.policy_refused":
      return arrives ? arriveAsking(s) : undefined;
  }
}

/** The session goes there asking, and a person on that host then widens it. */
function arriveAsking(s: FailedAttempt): { script?: Script; then?: Script } {
  const { params, failure, route, ref } = s;
  const [name, policy] = [
    params.name ?? splitRef(ref).name,
    POLICIES.find((policy) => policy === (params.policy ?? failure.facts.policy)),
  ];
  const widen = name && policy
    ? onHost(route, [["acpmux", "set", String(name), `policy=${policy}`]], { terminal: true })
    : undefined;
  return { script: retyped(s, { policy: "ask" }), then: widen };
}
