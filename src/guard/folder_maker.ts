import {
  AT_FDCWD,
  closeDescriptor,
  EEXIST,
  ENOENT,
  LibcError,
  makeFolderAt,
  openFolderAt,
  removeFolderAt,
} from "../system/libc.ts";
import { components } from "../system/paths.ts";

/** Folders that were just made. Disposing lets go of them. */
export interface MadeFolders extends Disposable {
  /** Removes those that are still empty. */
  undo(): void;
  /** A path to the last folder. On Linux it goes by the descriptor, so a link that is swapped in later changes nothing. */
  readonly path: string;
}

/**
 * Makes the folder `path`, and those above it up to `root`, each 0700. Both are canonical.
 *
 * It walks down from `/` by descriptor and follows no link, so a link that is there, or is swapped in
 * meanwhile, fails it. Nothing is made at or above the root.
 *
 * @throws {LibcError} After removing what it had made.
 */
export function makeFolder(root: string, path: string): MadeFolders {
  const [above, names] = [components(root), components(path)];
  if (names.includes("..") || above.some((name, depth) => names[depth] !== name)) {
    throw new RangeError(`${path} is not plainly below ${root}`);
  }
  const held = [openFolderAt(AT_FDCWD, "/")];
  const made: [parent: number, name: string][] = [];
  const result: MadeFolders = {
    undo: () => made.toReversed().forEach(([parent, name]) => removeFolderAt(parent, name)),
    get path() {
      return Deno.build.os === "linux" ? `/proc/self/fd/${held.at(-1)}` : path;
    },
    [Symbol.dispose]: () => held.splice(0).forEach(closeDescriptor),
  };
  try {
    names.forEach((name, depth) => {
      const parent = held.at(-1)!;
      try {
        held.push(openFolderAt(parent, name));
      } catch (error) {
        if (depth < above.length || !failedAs(error, ENOENT)) throw error;
        if (makeUnlessRaced(parent, name)) made.push([parent, name]);
        held.push(openFolderAt(parent, name));
      }
    });
  } catch (error) {
    result.undo();
    result[Symbol.dispose]();
    throw error;
  }
  return result;
}

function failedAs(error: unknown, errno: number): boolean {
  return error instanceof LibcError && error.errno === errno;
}

function makeUnlessRaced(parent: number, name: string): boolean {
  try {
    makeFolderAt(parent, name);
    return true;
  } catch (error) {
    if (failedAs(error, EEXIST)) return false;
    throw error;
  }
}
