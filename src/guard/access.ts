/** Applies the access table to a call, to a change of a session, and to what crosses between machines. All pure. */
import { Failure } from "../protocol/failure.ts";
import { type Method, METHODS, type Params } from "../protocol/methods.ts";
import { REASONS } from "../protocol/reasons.ts";
import type { Content } from "../protocol/shapes.ts";
import { type Human, isObject, POLICIES, type Policy } from "../protocol/vocabulary.ts";
import { humanBehind, may, type Principal } from "./authority.ts";

/** What the rules need to know of a session. */
interface SessionFacts {
  name: string;
  policy: Policy;
  mode: string | null;
  askingModes: string[] | null;
  byEditor: boolean;
}

/** Refuses a method whose permission the caller lacks, and a second hop to another host. */
export function checkAccess(principal: Principal, method: Method, reachesHost: boolean): void {
  const { servedAs } = principal;
  if (!may(principal, METHODS[method].access)) {
    throw new Failure(
      "access.denied",
      `${method} is not open to a ${principal.name} caller`,
      { servedAs },
    );
  }
  if (reachesHost && !may(principal, "reachHosts")) {
    throw new Failure("access.denied", `a ${servedAs} caller cannot reach other hosts through this one`, {
      servedAs,
    });
  }
}

/** Whether sessions that are not shared do not exist for this caller. */
export function seesSharedOnly(principal: Principal): boolean {
  return !may(principal, "unshared");
}

/** Refuses an approval by anyone but the session's person, and returns how the transcript names the approver. */
export function checkAllow(
  principal: Principal,
  relay: Human | undefined,
  { byEditor }: SessionFacts,
): string {
  if (may(principal, "allow", { byEditor, relay })) return humanBehind(principal, relay) ?? principal.name;
  throw new Failure("permission.person_required", "only a person may allow a request", {
    servedAs: principal.servedAs,
  });
}

/** Refuses to throw away work that has not come back. */
export function checkMayDiscard(principal: Principal): void {
  if (may(principal, "code")) return;
  throw new Failure("remote.field_refused", `discard is not accepted from a ${principal.name} caller`, {
    fields: ["discard"],
    servedAs: principal.servedAs,
  });
}

/** Refuses a change that widens what a session does unasked, unless its person makes it here. */
export function checkSet(principal: Principal, change: Params<"set">, session: SessionFacts): void {
  const facts = { servedAs: principal.servedAs };
  if (change.shared !== undefined && !may(principal, "changeSharing")) {
    throw new Failure("remote.field_refused", "only a local caller may change whether a session is shared", {
      ...facts,
      fields: ["shared"],
    });
  }
  if (may(principal, "widen", session)) return;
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
export function failureFor(principal: Principal, failure: Failure): Failure {
  const { reason, facts } = failure;
  const revealing =
    /^(agent\.(?!value_unknown)|attachment\.unwritable|config\.|cwd\.|harness\.not_installed|internal|store\.)/
      .test(
        reason,
      );
  if (!revealing || may(principal, "errorDetails")) return failure;
  const meaning = REASONS[reason][1].replace(/^./, (first) => first.toLowerCase());
  return new Failure(reason, `${meaning}; the details are not told to a remote caller`, {
    harness: facts.harness,
  });
}

/** A prompt as the agent may have it: `_meta` from another machine is never passed on. */
export function promptFrom(principal: Principal, prompt: Content): Content {
  return may(principal, "passMeta") ? prompt : withoutMeta(prompt);
}

/** A prompt without any `_meta`. */
export function withoutMeta(prompt: Content): Content {
  return stripMeta(prompt) as Content;
}

function stripMeta(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(stripMeta);
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, v]) => key === "_meta" ? [] : [[key, stripMeta(v)]]),
  );
}
