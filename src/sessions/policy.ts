import type { Environment } from "../agents/environment.ts";
import type { Policy } from "../protocol/vocabulary.ts";
import { absolute, components, isInside, parentOf, resolveForWrite, withoutDots } from "../system/paths.ts";
import { userEnvironment } from "../system/self.ts";
import { namedPaths } from "../transcript/named_paths.ts";
import { lacksDiffs } from "../transcript/requested_call.ts";
import type { Update } from "../transcript/updates.ts";
import { isProtectedFileName, isProtectedName, ProtectedFiles } from "../workspace/protected_files.ts";
import { destinationOf, entryIfAny, selfAndAncestors } from "../system/strict_paths.ts";

const READING_KINDS = ["read", "search", "think"];

/**
 * What a policy does with a request of this tool kind. `isOrdinary` says whether the request is an
 * ordinary edit; it is asked only when that matters.
 */
export function decide(policy: Policy, kind: string, isOrdinary: () => boolean): "allow" | "deny" | "ask" {
  if (policy === "deny-all") return "deny";
  if (policy === "ask") return "ask";
  if (policy === "approve-all" || READING_KINDS.includes(kind)) return "allow";
  return policy === "approve-edits" && kind === "edit" && isOrdinary() ? "allow" : "ask";
}

/**
 * Whether an edit names files, all inside the session's folder and none of them protected. `variables` are
 * those stored with the session, which say where its agent keeps its settings.
 */
export function isOrdinaryEdit(paths: string[], cwd: string, variables: Environment = {}): boolean {
  // Some agents expand a leading `~` themselves.
  if (paths.length === 0 || paths.some((path) => path.startsWith("~"))) return false;
  try {
    const files = new ProtectedFiles(cwd, settingsEnvironment(variables));
    // After a link, `..` leads to one place for the kernel and another for an agent that tidies the path first.
    const spellings = paths.map((path) => absolute(path, cwd)).flatMap((path) => [path, withoutDots(path)]);
    return [...new Set(spellings)].every((path) => isOrdinaryFile(path, cwd, files));
  } catch {
    // What cannot be read is left to a person.
    return false;
  }
}

/** The variables that say where the settings are, of the user, of this daemon and of an agent with these `variables`. */
export function settingsEnvironment(variables: Environment): Environment {
  const daemon = userEnvironment();
  return { ...daemon, ...variables, ACPMUX_HOME: daemon.ACPMUX_HOME ?? "" };
}

function isOrdinaryFile(path: string, cwd: string, files: ProtectedFiles): boolean {
  const place = resolveForWrite(path);
  if (place === null || !isInside(place, cwd) || files.has(place) || isProtectedFileName(path)) return false;
  // A protected name may itself be a link to an ordinary folder.
  const throughProtectedName = selfAndAncestors(path).some((step) =>
    isProtectedName(components(step).at(-1) ?? "") && isInside(destinationOf(parentOf(step)), cwd)
  );
  // The other names of a file with hard links could be anywhere.
  const entry = entryIfAny(place);
  return !throughProtectedName && !(entry?.isFile && (entry.nlink ?? 1) > 1);
}

/** The files that an edit would change. It is empty when the call may change a file that it does not name. */
export function editedPaths(toolCall: Update, harness: string): string[] {
  // Codex names a move's destination only in its diff, and leaves out a diff that is large or has no hunks.
  return harness === "codex" && lacksDiffs(toolCall) ? [] : namedPaths(toolCall);
}
