/** The files that an edit would change, wherever in its tool call the agent names them. */
import { objectsIn, toolPaths } from "../transcript/content.ts";
import { isObject } from "../protocol/vocabulary.ts";

/** The keys under which agents put a path in `rawInput`, such as `file_path`, `movePath` or `destination`. */
const PATH_KEY = /(paths?|files?|file_?names?)$|^(source|destination|dest|target)$/i;
/** A line of the `apply_patch` format that names a file. */
const PATCH_HEADER = /^\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.+)$/gm;
const PATCH_KEY = /^(patch(_?text)?|input)$/i;

/** Every path that a tool call names. It is empty when the call may change a file that it does not name. */
export function editedPaths(toolCall: Record<string, unknown>, harness: string): string[] {
  // Codex names a move's destination only in its diff, and leaves out a diff that is large or has no hunks.
  const count = (list: unknown) => new Set(objectsIn(list).flatMap(({ path }) => path ?? [])).size;
  if (harness === "codex" && count(toolCall.content) < count(toolCall.locations)) return [];
  return [...new Set([...toolPaths(toolCall), ...pathsIn(toolCall.rawInput, "input")])];
}

function pathsIn(value: unknown, key: string): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => pathsIn(item, key));
  if (isObject(value)) {
    // opencode's `relativePath` repeats another path, from the top of the repository instead of from `cwd`.
    return Object.entries(value).flatMap(([name, item]) =>
      name === "relativePath" ? [] : pathsIn(item, name)
    );
  }
  if (typeof value !== "string" || value === "") return [];
  if (PATCH_KEY.test(key)) return [...value.matchAll(PATCH_HEADER)].map((match) => match[1]!.trim());
  return PATH_KEY.test(key) ? [value] : [];
}
