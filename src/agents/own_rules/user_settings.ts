/** Reads the files in which a user, or an administrator, has set an agent up. */
import { parse } from "jsonc-parser";
import { isObject } from "../../protocol/vocabulary.ts";
import { smallFileText } from "../../system/strict_paths.ts";

/** The object at these keys; empty when there is none. */
export function objectAt(value: unknown, ...keys: string[]): Record<string, unknown> {
  const found = keys.reduce((outer, key) => isObject(outer) ? outer[key] : undefined, value);
  return isObject(found) ? found : {};
}

/** A file's text; empty when there is no such file. */
export function textOfFile(path: string): string {
  return smallFileText(path) ?? "";
}

/** The settings in a text of JSON with comments, as far as it can be read. */
export function parseSettings(text: string): Record<string, unknown> {
  return objectAt(parse(text, [], { allowTrailingComma: true }));
}
