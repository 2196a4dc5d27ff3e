/** Looking at the disk where a wrong guess would do harm: only "not found" means absent, and other errors throw. */
import { isMissing } from "./libc.ts";
import { absolute, components, parentOf } from "./paths.ts";

/** Larger than any of git's own small files. */
const MAX_TEXT_BYTES = 1 << 20;

/** What `look` returns, or null when its path leads nowhere. */
export function unlessAbsent<T>(look: () => T): T | null {
  try {
    return look();
  } catch (error) {
    if (error instanceof Deno.errors.NotFound || error instanceof Deno.errors.NotADirectory) return null;
    throw error;
  }
}

/** What is at a path, not following a last link. */
export function entryIfAny(path: string): Deno.FileInfo | null {
  return isMissing(path) ? null : unlessAbsent(() => Deno.lstatSync(path));
}

/** What is at a path, following links. */
export function statIfPresent(path: string): Deno.FileInfo | null {
  return unlessAbsent(() => Deno.statSync(path));
}

/** The entries of a folder; none when there is no folder. */
export function entriesIn(folder: string): Deno.DirEntry[] {
  return !isMissing(folder) && unlessAbsent(() => [...Deno.readDirSync(folder)]) || [];
}

/** The text of a small regular file. Anything else counts as absent, since reading a FIFO would block. */
export function smallFileText(path: string): string | null {
  const file = isMissing(path) ? null : statIfPresent(path);
  if (!file?.isFile) return null;
  if (file.size > MAX_TEXT_BYTES) throw new RangeError(`${path} is too large to read`);
  return Deno.readTextFileSync(path);
}

/** Where absolute `path` leads with every link followed, even a link to something that does not exist yet. */
export function destinationOf(path: string): string {
  const real = isMissing(path) ? null : unlessAbsent(() => Deno.realPathSync(path));
  if (real !== null) return real;
  const parent = destinationOf(parentOf(path));
  const name = components(path).at(-1)!;
  const place = name === ".." ? parentOf(parent) : absolute(name, parent);
  if (!entryIfAny(place)?.isSymlink) return place;
  return destinationOf(absolute(Deno.readLinkSync(place), parent));
}

/** An absolute path and every folder above it, nearest first. */
export function selfAndAncestors(path: string): string[] {
  return path === "/" ? [path] : [path, ...selfAndAncestors(parentOf(path))];
}
