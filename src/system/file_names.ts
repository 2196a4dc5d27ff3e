/** Names for files whose wanted names come from somebody else. */
import { hasControls } from "./inert_text.ts";

const MAC = Deno.build.os === "darwin";
/** The longest path, or target of a link, that the system takes. */
export const MAX_PATH_BYTES = MAC ? 1023 : 4095;
/** Leaves room for a number within the 255 bytes that a name may have. */
const MAX_NAME_BYTES = 200;

/** The last part of a path, as a name that stays in its folder. It is empty when nothing is left. */
export function safeFileName(wanted: string): string {
  const characters = [...wanted.slice(-4096).toWellFormed().split(/[/\\]/).at(-1) ?? ""]
    .map((character) => hasControls(character) || /[\t\n]/.test(character) ? "_" : character)
    .slice(-MAX_NAME_BYTES);
  // The end is kept, because it has the extension.
  while (new TextEncoder().encode(characters.join("")).length > MAX_NAME_BYTES) characters.shift();
  const name = characters.join("");
  return /^\.*$/.test(name) ? "" : name;
}

/** Calls `create` with `name`, then `name-2` and so on, until it finds nothing there. Returns the name that it took. */
export function createUnderFreeName(name: string, create: (name: string) => void): string {
  for (let number = 1;; number++) {
    const numbered = number === 1 ? name : name.replace(/(?<=.)(\.[^.]*)?$/, `-${number}$&`);
    try {
      create(numbered);
      return numbered;
    } catch (error) {
      if (!(error instanceof Deno.errors.AlreadyExists)) throw error;
    }
  }
}

/** Whether no file can have this path here, because it or a name in it is too long. macOS counts a name's characters. */
export function isTooLong(path: string): boolean {
  const bytesOf = (text: string) => new TextEncoder().encode(text).length;
  return bytesOf(path) > MAX_PATH_BYTES ||
    path.split("/").some((name) => (MAC ? name.length : bytesOf(name)) > 255);
}
