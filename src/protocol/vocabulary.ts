/** The words that the client and the daemon share. The client loads this file, so it must not import zod. */

/** Permission policies, narrowest first. */
export const POLICIES = ["deny-all", "ask", "approve-reads", "approve-edits", "approve-all"] as const;
export type Policy = typeof POLICIES[number];

/** What each policy does with a request. */
export const POLICY_BRIEFS: Record<Policy, string> = {
  "deny-all": "Denies every request",
  "ask": "Every request waits for a person",
  "approve-reads": "Allows reading, searching and thinking; the rest asks",
  "approve-edits": "Allows those, and edits inside the session's folder; the rest asks",
  "approve-all": "Allows every request",
};

/** Whether a policy lets some requests through without a person. */
export function approves(policy: Policy): boolean {
  return policy.startsWith("approve-");
}

/** Session statuses, those that need a person most first. */
export const STATUSES = [
  "waiting",
  "crashed",
  "running",
  "ready",
  "stopped",
  "unreachable",
  "closed",
] as const;
export type Status = typeof STATUSES[number];

/** How a permission request or a question can end. */
export const ANSWERS = ["allowed", "denied", "cancelled", "answered"] as const;

/** Who can approve: a person always, and an editor in the sessions that an editor started. */
export const HUMANS = ["person", "editor"] as const;
export type Human = typeof HUMANS[number];

/** What a daemon tells a caller that it is served as, going by the connection's transport and proof. */
export type CallerClass = "local" | "peer" | "remote";

/** What can be chosen on an agent, in the order it is applied: the efforts depend on the model. */
export const SETTINGS = ["model", "effort", "mode"] as const;
export type Setting = typeof SETTINGS[number];

/** What `set` can change. A tag is `tag.KEY`. */
export const SET_KEYS = [...SETTINGS, "policy", "shared", "tag.KEY"];

/** Names of sessions, hosts and harnesses. */
export const NAME_PATTERN = /^\w[\w.-]{0,79}$/;
export const NAME_RULE = 'use 1 to 80 characters of A-Z a-z 0-9 . _ -, not starting with "." or "-"';

/** How a session is addressed from here. */
export function refOf(host: string | null | undefined, name: string): string {
  return host ? `${host}/${name}` : name;
}

/** Splits `HOST/NAME`; a plain name has no host. */
export function splitRef(ref: string): { host: string | null; name: string } {
  const slash = ref.indexOf("/");
  return slash < 0 ? { host: null, name: ref } : { host: ref.slice(0, slash), name: ref.slice(slash + 1) };
}

/** A fresh session name that says which agent it runs. */
export function generateName(harness = "agent"): string {
  return `${harness.slice(0, 60)}-${crypto.randomUUID().slice(0, 6)}`;
}

/** Whether a value is a JSON object. */
export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Whether an option asks for something. A switch that is off and an empty list do not. */
export function isGiven(value: unknown): boolean {
  return Array.isArray(value) ? value.length > 0 : value !== undefined && value !== null && value !== false;
}

/** Whether a turn that ended so is one that `retry` sends again. */
export function hasFailed(stopReason: string): boolean {
  return stopReason === "error" || stopReason === "cancelled" || stopReason === "interrupted";
}

/** What a rule does, in the order in which rules are tried. */
export const DECISIONS = ["deny", "ask", "allow"] as const;
export type Decision = typeof DECISIONS[number];

/** Whose rule it is. */
export type RuleScope = "machine" | "folder" | "preset" | "session";
