/** Reads git's own files without running git. The formats are in gitrepository-layout(5) and git-config(1). */
import { absolute, expandHome, parentOf } from "../system/paths.ts";
import { destinationOf, entryIfAny, selfAndAncestors, smallFileText } from "../system/strict_paths.ts";

/** git follows includes no deeper than this. */
const MAX_INCLUDE_DEPTH = 10;
/** A section's header, a comment, or a key with its value, which quotes and backslashes can prolong. */
const CONFIG_TOKEN =
  /\[([\w.-]+)(?:\s+"(?:[^"\\\n]|\\.)*")?\]|[#;].*|([a-z][\w-]*)[ \t]*=((?:"(?:[^"\\\n]|\\[^])*"|\\[^]|[^"\\\n#;])*)/gi;
const ESCAPES: Record<string, string> = { "\n": "", n: "\n", t: "\t", b: "\b" };

/** Where a checkout's git data is. The two differ for a linked worktree. */
export interface GitDirs {
  /** Holds its `HEAD` and index. */
  gitDir: string;
  /** Holds its objects, branches, config and hooks. */
  commonDir: string;
}

/** The git dirs of the checkout whose top is this folder; null when it has no `.git` that names any. */
export function gitDirsOf(folder: string): GitDirs | null {
  const dotGit = absolute(".git", folder);
  if (!entryIfAny(dotGit)) return null;
  const text = smallFileText(dotGit);
  const named = text === null ? dotGit : /^gitdir: (.+?)[\r\n]*$/s.exec(text)?.[1];
  if (named === undefined) return null;
  const gitDir = destinationOf(absolute(named, folder));
  return { gitDir, commonDir: pathIn(`${gitDir}/commondir`) ?? gitDir };
}

/** The counterpart in the main checkout of a folder in a linked worktree. Any other folder is its own. */
export function inMainCheckout(folder: string): string {
  try {
    const top = selfAndAncestors(folder).find((above) => entryIfAny(absolute(".git", above)));
    const dirs = top === undefined ? null : gitDirsOf(top);
    if (!top || !dirs || parentOf(dirs.gitDir) !== `${dirs.commonDir}/worktrees`) return folder;
    // Any folder can have a `.git` that names a repository, so the repository has to name the folder too.
    if (pathIn(`${dirs.gitDir}/gitdir`) !== absolute(".git", top)) return folder;
    const main = dirs.commonDir.endsWith("/.git") ? parentOf(dirs.commonDir) : dirs.commonDir;
    return main + folder.slice(top.length);
  } catch {
    return folder;
  }
}

/** Whether a `.git` is an empty file, which tools such as uv write to stop git from looking further up. */
export function isPlaceholder(dotGit: string): boolean {
  const entry = entryIfAny(dotGit);
  return entry !== null && entry.isFile && entry.size === 0;
}

/** The place that one of git's pointer files names, such as `commondir`; null when there is no such file. */
export function pathIn(file: string): string | null {
  const text = smallFileText(file);
  return text === null ? null : destinationOf(absolute(text.replace(/[\r\n]+$/, ""), parentOf(file)));
}

/** Whether a folder of any name is a git dir, or has the `HEAD` with which it could become one. */
export function hasGitHead(folder: string): boolean {
  const head = absolute("HEAD", folder);
  return entryIfAny(head)?.isSymlink || /^(ref:|[0-9a-f]{40})/i.test(smallFileText(head) ?? "");
}

/**
 * The config files that git reads, starting from `file`, and the hooks that they name. A relative hook is taken
 * from `top`. Every include counts, whatever its condition.
 */
export function configAndHooks(file: string, top: string, userHome: string): string[] {
  const found = new Set<string>();
  const read = new Set<string>();
  const visit = (config: string, depth: number): void => {
    found.add(config);
    if (depth > MAX_INCLUDE_DEPTH || read.has(config)) return;
    read.add(config);
    for (const [key, value] of parseConfig(smallFileText(config) ?? "")) {
      const path = expandHome(value, userHome);
      if (value === "") continue;
      if (key === "core.hookspath" || key === "core.fsmonitor") found.add(absolute(path, top));
      if (/^include(if)?\.path$/.test(key)) visit(absolute(path, parentOf(config)), depth + 1);
    }
  };
  visit(file, 0);
  return [...found];
}

/** The settings of a config file, each as `section.key` in lower case, without its subsection, and a value. */
function* parseConfig(text: string): Generator<[string, string]> {
  let section = "";
  for (const [, header, key, value] of text.replaceAll("\r\n", "\n").matchAll(CONFIG_TOKEN)) {
    section = header ?? section;
    if (value === undefined) continue;
    const unquoted = value.trim().replace(
      /"|\\([^])/g,
      (_, escaped?: string) => escaped === undefined ? "" : ESCAPES[escaped] ?? escaped,
    );
    yield [`${section}.${key}`.toLowerCase(), unquoted];
  }
}
