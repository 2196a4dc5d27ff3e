/** Finding out whether a disk tells names apart by their letter case. */
import { entriesIn, entryIfAny, selfAndAncestors, unlessAbsent } from "../system/strict_paths.ts";

/**
 * Whether names in a folder, which need not exist yet, match in any letter case. Some file systems decide that for
 * each folder, and a new folder takes after its parent.
 * @throws When the folder cannot be read, or has no name to try and cannot be written.
 */
export function ignoresCase(folder: string): boolean {
  const existing = selfAndAncestors(folder).find((place) => entryIfAny(place))!;
  const name = entriesIn(existing).map(({ name }) => name).find((name) => /^[ -~]*[a-z][ -~]*$/i.test(name));
  if (name !== undefined) return isFoundInOtherCase(existing, name);

  const probe = `.acpmux-${crypto.randomUUID()}`;
  Deno.writeTextFileSync(`${existing}/${probe}`, "", { createNew: true });
  try {
    return isFoundInOtherCase(existing, probe);
  } finally {
    Deno.removeSync(`${existing}/${probe}`);
  }
}

/** An entry that has vanished meanwhile proves nothing, so it counts as found. */
function isFoundInOtherCase(folder: string, name: string): boolean {
  const other = name === name.toUpperCase() ? name.toLowerCase() : name.toUpperCase();
  const isFound = (name: string) => unlessAbsent(() => Deno.lstatSync(`${folder}/${name}`)) !== null;
  return isFound(other) || !isFound(name);
}
