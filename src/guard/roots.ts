import type { Home } from "../system/home.ts";
import { hasControls } from "../system/inert_text.ts";
import { absolute, components, expandHome, isFolder, isInside, realPath } from "../system/paths.ts";

const MAX_LISTED_FOLDERS = 500;

/** One entry of `webRoots`. Exactly one of `path` and `problem` is set. */
export interface RootEntry {
  root: string;
  path: string | null;
  problem: string | null;
}

/** Why a canonical folder can never be a root; null when it can. */
export function rootProblem(path: string, home: Home): string | null {
  if (isInside(realPath(home.user) ?? home.user, path)) return "it is the home folder or holds it";
  if (path === home.path) return "it is acpmux's own folder";
  return hasControls(path) ? "its name has control characters" : null;
}

/** The configured roots as they stand on the disk now. */
export class Roots {
  readonly entries: RootEntry[];
  /** The canonical paths of those in force. */
  readonly paths: string[];

  constructor(webRoots: string[], readonly home: Home) {
    this.entries = webRoots.map((root) => {
      const path = realPath(this.#spelling(root));
      const problem = path === null || !isFolder(path) ? "there is no such folder" : rootProblem(path, home);
      return { root, path: problem ? null : path, problem };
    });
    this.paths = this.entries.flatMap(({ path }) => path ?? []);
  }

  /** Whether a canonical path is inside a root. A root that holds acpmux's own folder does not open it. */
  contain(path: string): boolean {
    const own = this.home.path;
    return this.paths.some((root) => isInside(path, root) && (!isInside(path, own) || isInside(root, own)));
  }

  /** Whether a path is a root as the config spells it, links and all. */
  isSpelling(path: string): boolean {
    return this.entries.some((entry) => entry.path !== null && this.#spelling(entry.root) === path);
  }

  /** The roots that start with `prefix`, and the folders inside a root that do, spelled as it is. */
  complete(prefix: string): string[] {
    const typed = prefix.slice(0, prefix.lastIndexOf("/") + 1);
    const roots = this.entries.flatMap(({ root, path }) =>
      path === null ? [] : prefix.startsWith("~") ? root : path
    );
    const parent = /^(\/|~\/)/.test(typed) ? realPath(expandHome(typed, this.home.user)) : null;
    const names = parent !== null && this.contain(parent) ? subfolders(parent) : [];
    const inside = names.filter((name) => !name.startsWith(".") || prefix.startsWith(`${typed}.`)).map((
      name,
    ) => typed + name);
    const folders = [...roots, ...inside].filter((path) => path.startsWith(prefix) && !hasControls(path));
    return [...new Set(folders)].sort().slice(0, MAX_LISTED_FOLDERS);
  }

  #spelling(root: string): string {
    return absolute(components(expandHome(root, this.home.user)).join("/"));
  }
}

function subfolders(folder: string): string[] {
  try {
    return [...Deno.readDirSync(folder)].filter((entry) => entry.isDirectory).map(({ name }) => name);
  } catch {
    return []; // Not a folder, or not ours to read.
  }
}
