/** Applies the access table to a change of rules. It is pure. */
import { Failure } from "../protocol/failure.ts";
import type { Rules } from "../protocol/shapes.ts";
import type { CallerClass, Human } from "../protocol/vocabulary.ts";
import { may, type Principal, restrictionsFor } from "./authority.ts";
import { blanketRefusal } from "./start_check.ts";

/** A change of one scope's rules. */
export interface RuleChange {
  added?: Rules;
  removed?: Rules;
  /** Those of the added allow rules that are blanket. */
  blanket: string[];
  relay?: Human;
  /** The added rules are those that `always` has proposed. */
  proposed?: boolean;
}

/** Refuses a change of the machine's or a folder's rules. */
export function checkConfigRules(principal: Principal, { added, removed }: RuleChange): void {
  const facts = { servedAs: principal.servedAs };
  if (!may(principal, "administer")) {
    throw new Failure("policy.person_required", "a machine's own rules are changed on that machine", facts);
  }
  if (
    !(added?.allow?.length || removed?.deny?.length || removed?.ask?.length) || may(principal, "widenRules")
  ) return;
  const what = added?.allow?.length ? "add an allow rule" : "remove a deny or ask rule";
  throw new Failure("policy.person_required", `only a person at a terminal may ${what}`, facts);
}

/** Refuses a change of a session's rules. */
export function checkSessionRules(
  principal: Principal,
  { added, removed, blanket, relay, proposed }: RuleChange,
  { name, byEditor, startedBy }: { name: string; byEditor: boolean; startedBy: CallerClass },
  peerPolicies: string[],
): void {
  const facts = { servedAs: principal.servedAs };
  if (
    (removed?.deny?.length || removed?.ask?.length) &&
    !may(principal, "dropRestraint", { byEditor, relay, startedBy })
  ) {
    const message = `only a person at a terminal on its machine may remove a deny or ask rule of ${name}`;
    throw new Failure("policy.person_required", message, facts);
  }
  if (!added?.allow?.length) return;
  checkTakesAllowRules(name, startedBy);
  if (!may(principal, "addAllowRule", { byEditor, relay, proposed })) {
    throw new Failure(
      "policy.person_required",
      `only a person at a terminal may give ${name} an allow rule`,
      facts,
    );
  }
  if (blanket.length === 0 || may(principal, "approvingPolicy", { policy: "approve-all", peerPolicies })) {
    return;
  }
  throw new Failure("remote.policy_refused", blanketRefusal(blanket), { ...facts, fields: ["allow"] });
}

/** @throws {Failure} When no allow rule would apply in this session. */
export function checkTakesAllowRules(name: string, startedBy: CallerClass): void {
  if (!restrictionsFor(startedBy).noAllowRules) return;
  throw new Failure(
    "rule.unavailable",
    `${name} was started with the token alone, so no allow rule applies in it`,
  );
}
