/** The access table, and the rules for changing a running session. All pure. */
import { Failure } from "../protocol/failure.ts";
import type { Method, Params } from "../protocol/methods.ts";
import { REASONS } from "../protocol/reasons.ts";
import type { Content } from "../protocol/shapes.ts";
import { type CallerClass, isObject, POLICIES, type Policy } from "../protocol/vocabulary.ts";
import { type Caller, type Human, humanBehind, isPersonFor } from "./caller.ts";

const ANYONE: CallerClass[] = ["local", "peer", "remote"];
const OWNER: CallerClass[] = ["local", "peer"];

/** Who may call what. A method that is not listed is local only. A remote caller sees only shared sessions. */
const ACCESS: Partial<Record<Method, CallerClass[]>> = {
  start: ANYONE,
  list: ANYONE,
  changes: ANYONE,
  info: ANYONE,
  send: ANYONE,
  events: ANYONE,
  wait: ANYONE,
  queue: ANYONE,
  search: ANYONE,
  allow: ANYONE, // So that `checkAllow` can say where to approve.
  deny: ANYONE,
  cancel: ANYONE,
  kill: ANYONE,
  rename: ANYONE,
  set: ANYONE,
  roots: OWNER,
  folders: OWNER,
  health: OWNER,
};

/** What the rules need to know of a session. */
interface Governed {
  name: string;
  policy: Policy;
  mode: string | null;
  askingModes: string[] | null;
  byEditor: boolean;
}

/** Refuses a method that the caller's class may not call, and a second hop to another host. */
export function checkAccess(caller: Caller, method: Method, reachesHost: boolean): void {
  const servedAs = caller.class;
  if (!(ACCESS[method] ?? ["local"]).includes(servedAs)) {
    throw new Failure("access.denied", `${method} is not open to a ${servedAs} caller`, { servedAs });
  }
  if (reachesHost && servedAs !== "local") {
    throw new Failure("access.denied", `a ${servedAs} caller cannot reach other hosts through this one`, {
      servedAs,
    });
  }
}

/** Whether sessions that are not shared do not exist for this caller. */
export function seesSharedOnly(caller: Caller): boolean {
  return caller.class === "remote";
}

/** Refuses an approval by anyone but the session's person. */
export function checkAllow(caller: Caller, relay: Human | undefined, session: Governed): void {
  if (isPersonFor(humanBehind(caller, relay), session)) return;
  throw new Failure("permission.person_required", "only a person may allow a request", {
    servedAs: caller.class,
  });
}

/** Refuses a change that widens what a session does unasked, unless its person makes it here. */
export function checkSet(caller: Caller, change: Params<"set">, session: Governed): void {
  const facts = { servedAs: caller.class };
  if (change.shared !== undefined && caller.class !== "local") {
    throw new Failure("remote.field_refused", "only a local caller may change whether a session is shared", {
      ...facts,
      fields: ["shared"],
    });
  }
  if (isPersonFor(caller.human, session)) return;
  const { policy, mode } = change;
  const who = "only a person at a terminal on its host may";
  if (policy && POLICIES.indexOf(policy) > POLICIES.indexOf(session.policy)) {
    throw new Failure(
      "policy.person_required",
      `${who} widen ${session.name} from ${session.policy} to ${policy}`,
      facts,
    );
  }
  if (mode && mode !== session.mode && !session.askingModes?.includes(mode)) {
    throw new Failure(
      "mode.person_required",
      `${who} put ${session.name} into "${mode}", not an asking mode`,
      facts,
    );
  }
}

/** A failure as this caller may hear it. Those that quote the host's paths or an agent's words are not for a remote one. */
export function failureFor(caller: Caller, failure: Failure): Failure {
  const { reason, facts } = failure;
  const revealing = /^(agent\.(?!value_unknown)|config\.|cwd\.|harness\.not_installed|internal|store\.)/.test(
    reason,
  );
  if (caller.class !== "remote" || !revealing) return failure;
  const meaning = REASONS[reason][1].replace(/^./, (first) => first.toLowerCase());
  return new Failure(reason, `${meaning}; the details are not told to a remote caller`, {
    harness: facts.harness,
  });
}

/** A prompt as the agent may have it: `_meta` from another machine is never passed on. */
export function promptFrom(caller: Caller, prompt: Content): Content {
  return caller.class === "local" ? prompt : withoutMeta(prompt) as Content;
}

function withoutMeta(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutMeta);
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, v]) => key === "_meta" ? [] : [[key, withoutMeta(v)]]),
  );
}
