import type { Policy } from "../protocol/vocabulary.ts";
import { absolute, isInside, landingPlace } from "../system/paths.ts";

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

/** Whether an edit names files, and all of them are inside the session's folder. */
export function isOrdinaryEdit(paths: string[], cwd: string): boolean {
  return paths.length > 0 && paths.every((path) => {
    // Some agents expand a leading `~` themselves.
    const place = path.startsWith("~") ? null : landingPlace(absolute(path, cwd));
    return place !== null && isInside(place, cwd);
  });
}
