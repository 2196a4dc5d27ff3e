/** The files that a tool call acts on, wherever in it the agent names them. */
import { isObject } from "../protocol/vocabulary.ts";
import { toolPaths } from "./content.ts";
import type { Update } from "./updates.ts";

/** The keys under which agents put a path in `rawInput`, such as `file_path`, `movePath` or `destination`. */
const PATH_KEY = /(paths?|files?|file_?names?)$|^(source|destination|dest|target)$/i;
/** A line of the `apply_patch` format that names a file. */
const PATCH_HEADER = /^\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.+)$/gm;
const PATCH_KEY = /^(patch(_?text)?|input)$/i;

/** Every path that a tool call names: in its locations, its diffs and its input. */
export function namedPaths(toolCall: Update): string[] {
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
  if (PATCH_KEY.test(key)) return [...value.matchAll(PATCH_HEADER)].map(([, path = ""]) => path.trim());
  return PATH_KEY.test(key) ? [value] : [];
}
