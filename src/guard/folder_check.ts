/** Looks at the disk to say what a start's folder is. Changes nothing. */
import { hasControls } from "../system/inert_text.ts";
import { mayUse } from "../system/libc.ts";
import { absolute, components, entryAt, isFolder, realPath } from "../system/paths.ts";
import type { Roots } from "./roots.ts";

const MAX_NAME_BYTES = 255;
const MAX_PATH_BYTES = Deno.build.os === "darwin" ? 1000 : 4000;

/** A folder as the disk has it. */
export interface FolderFinding {
  /** `missing`: `mkdir -p` would make it. `unusable`: nothing would. */
  state: "existing" | "missing" | "unusable";
  /** Whether it is in a root. A path that is nowhere, such as a relative one, is not outside either. */
  inside: boolean;
  /** Canonical, unless it is unusable. */
  path: string;
}

const bytes = (text: string) => new TextEncoder().encode(text).length;

/** Examines a path whose `~` has been expanded. */
export function examineFolder(path: string, roots: Roots): FolderFinding {
  const unusable = (inside: boolean): FolderFinding => ({ state: "unusable", inside, path });
  if (!path.startsWith("/") || hasControls(path) || bytes(path) > MAX_PATH_BYTES) return unusable(true);

  const names = components(path);
  let reached = "/";
  let depth = 0;
  let belowLink = false;
  let linkInRoot = false;
  for (; depth < names.length; depth++) {
    const next = `${reached === "/" ? "" : reached}/${names[depth]}`;
    const entry = entryAt(next);
    if (!entry) break;
    if (entry.isSymlink) [belowLink, linkInRoot] = [true, linkInRoot || roots.contain(reached)];
    const real = realPath(next);
    if (real === null || !isFolder(real)) return unusable(linkInRoot || roots.contain(real ?? reached));
    reached = real;
    // The links in a root's own spelling are the owner's.
    if (roots.isSpelling(absolute(names.slice(0, depth + 1).join("/")))) belowLink = linkInRoot = false;
  }

  const missing = names.slice(depth);
  if (missing.length === 0) {
    const inside = roots.contain(reached);
    return mayUse(reached, "enter") ? { state: "existing", inside, path: reached } : unusable(inside);
  }
  const inside = linkInRoot || roots.contain(reached);
  const makeable = mayUse(reached, "write") &&
    missing.every((name) => name !== ".." && bytes(name) <= MAX_NAME_BYTES);
  if (!makeable || inside && belowLink) return unusable(inside);
  return { state: "missing", inside, path: absolute(missing.join("/"), reached) };
}

/** A folder in a root, named like the one asked for, where a peer's start would be accepted. */
export function suggestFolder(asked: string, roots: Roots): string | undefined {
  const leaf = components(asked).at(-1);
  const accepted = (path: string) => {
    const { state, inside } = examineFolder(path, roots);
    return inside && state !== "unusable";
  };
  for (const root of roots.paths) {
    const named = leaf === undefined || leaf === ".." ? root : `${root}/${leaf}`;
    const found = [...entryAt(named)?.isDirectory === false ? [] : [named], root].find(accepted);
    if (found) return found;
  }
}
