/** The folder at the top of a repository that holds its sessions' worktrees. */
import { removeIfEmpty } from "../system/files.ts";
import { entriesIn, entryIfAny, smallFileText } from "../system/strict_paths.ts";

/** It is inside the repository, so that it is inside the same root. */
export const HOLDER = ".acpmux-worktrees";
const IGNORE_ALL = "*\n";

/** Whether a path is the top of a worktree that was made for a session. */
export function isSessionWorktree(path: string): boolean {
  return path.split("/").at(-2) === HOLDER;
}

/** The folders that a worktree session's `cwd` stands for: the top of each checkout it came from, and its twin there. */
export function originsOf(cwd: string): string[] {
  const names = cwd.split("/");
  const at = names.lastIndexOf(HOLDER, -2);
  if (at < 0) return [];
  const twin = names.toSpliced(at, 2).join("/");
  return [names.slice(0, at).join("/"), twin, ...originsOf(twin)];
}

/** Keeps a holder out of `git status`. */
export function ignoreHolder(holder: string, commonDir: string): void {
  const ignore = `${holder}/.gitignore`;
  if (!entryIfAny(ignore)) Deno.writeTextFileSync(ignore, IGNORE_ALL, { createNew: true });

  // `git clean -x` deletes that file, but not the repository's own list. A link there is not ours to write through.
  const [info, exclude, line] = [`${commonDir}/info`, `${commonDir}/info/exclude`, `/${HOLDER}/`];
  if (entryIfAny(info)?.isDirectory === false || entryIfAny(exclude)?.isFile === false) return;
  const text = smallFileText(exclude) ?? "";
  if (text.split("\n").includes(line)) return;
  try {
    Deno.mkdirSync(info, { recursive: true });
    Deno.writeTextFileSync(exclude, `${/[^\n]$/.test(text) ? "\n" : ""}${line}\n`, { append: true });
  } catch (error) {
    // In a shared repository the list may belong to another user.
    if (!(error instanceof Deno.errors.PermissionDenied)) throw error;
  }
}

/** Removes a holder that has nothing left but the file that `ignoreHolder` wrote. */
export function removeUnusedHolder(holder: string): void {
  if (!entryIfAny(holder)?.isDirectory || entriesIn(holder).some(({ name }) => name !== ".gitignore")) return;
  if (smallFileText(`${holder}/.gitignore`) === IGNORE_ALL) Deno.removeSync(`${holder}/.gitignore`);
  removeIfEmpty(holder);
}
