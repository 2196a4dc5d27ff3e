/**
 * A copy of an attached file is made before its prompt is stored. A note beside it says so meanwhile, so that the
 * copies of a daemon that was killed in between can be removed, and a prompt that is sent again leaves only one.
 */
import { removeIfPresent } from "../system/files.ts";
import { entryAt, realPath } from "../system/paths.ts";
import { entriesIn } from "../system/strict_paths.ts";

const PREFIX = ".unsent-";
/** The notes with this prefix are of calls that are still under way. */
const OWN_PREFIX = `${PREFIX}${crypto.randomUUID()}-`;
const MAX_NOTE_BYTES = 2048;

let notes = 0;

/** Notes that `name` is about to be made in the folder for a prompt, and returns the note's own name. */
export function noteUnsent(folder: string, name: string, promptId: string): string {
  const note = `${OWN_PREFIX}${++notes}`;
  try {
    Deno.writeTextFileSync(`${folder}/${note}`, `${name}\n${promptId}\n`, { createNew: true, mode: 0o600 });
  } catch (error) {
    removeIfPresent(`${folder}/${note}`);
    throw error;
  }
  return note;
}

/** Removes the notes that earlier daemons have left in the folder, and the copies whose prompts were not stored. */
export function removeUnsent(folder: string, isStored: (promptId: string) => boolean): void {
  if (realPath(folder) !== folder) return;
  for (const { name: note } of entriesIn(folder)) {
    if (!note.startsWith(PREFIX) || note.startsWith(OWN_PREFIX)) continue;
    // The agent can write here too, so a note is believed only about a file beside it.
    const entry = entryAt(`${folder}/${note}`);
    if (!entry?.isFile || entry.size > MAX_NOTE_BYTES) continue;
    const [, name, promptId] = /^([^/\n\0]+)\n(.+)\n$/.exec(Deno.readTextFileSync(`${folder}/${note}`)) ?? [];
    if (promptId && !isStored(promptId) && entryAt(`${folder}/${name}`)?.isFile) {
      removeIfPresent(`${folder}/${name}`);
    }
    removeIfPresent(`${folder}/${note}`);
  }
}
