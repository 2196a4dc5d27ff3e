import type { Policy } from "../protocol/vocabulary.ts";

const READING_KINDS = ["read", "search", "think"];

/**
 * What a policy does with a request of this tool kind. `editsInside` says whether the request names
 * files, all inside the session's folder; it is asked only when that matters.
 */
export function decide(policy: Policy, kind: string, editsInside: () => boolean): "allow" | "deny" | "ask" {
  if (policy === "deny-all") return "deny";
  if (policy === "ask") return "ask";
  if (policy === "approve-all" || READING_KINDS.includes(kind)) return "allow";
  return policy === "approve-edits" && kind === "edit" && editsInside() ? "allow" : "ask";
}
