/** Whether deleting a checkout or a git dir would lose work. Each check throws when it cannot tell. */
import { isInside } from "../system/paths.ts";
import { AS_GIT_DIR, type Git } from "./git.ts";
import { entriesIn, entryIfAny } from "../system/strict_paths.ts";
import { SOURCE_SETTING } from "./submodules.ts";

/** The commands that `git lfs install` writes. */
const LFS_FILTER = /^git-lfs (filter-process|clean -- %f)( --skip)?$/;

/** Whether a checkout has a changed or untracked file. Its submodules are checkouts of their own. */
export async function hasUncommittedFiles(git: Git, checkout: string): Promise<boolean> {
  // git passes over a `.git` that it cannot use, and would answer for the repository above.
  if (await git.output(checkout, "rev-parse", "--show-toplevel") !== checkout) return true;
  for (const { path, commit, unwatched } of await git.unusualEntries(checkout)) {
    const place = `${checkout}/${path}`;
    // `git status` does not look into the folder of a submodule that is not checked out.
    const hidden = commit === null
      ? unwatched && entryIfAny(place) !== null
      : !entryIfAny(`${place}/.git`) && entriesIn(place).length > 0;
    if (hidden) return true;
  }
  // The line that `--branch` adds tells a clean tree from output that never arrived.
  const options = ["--porcelain", "--branch", "--untracked-files=normal", "--ignore-submodules=dirty"];
  return !/^## [^\n]*$/.test(await git.output(checkout, "--no-optional-locks", "status", ...options));
}

/** Whether a repository's own config names a program, other than git-lfs, that `git status` would run. */
export async function hasOwnFilter(git: Git, checkout: string): Promise<boolean> {
  const filters = "^filter\\..*\\.(clean|process)$";
  const [all, users] = await Promise.all([
    git.settings(checkout, filters),
    git.settings("/", filters),
  ]);
  return all.some(([, command]) => !LFS_FILTER.test(command) && !users.some(([, own]) => own === command));
}

/** Whether a linked worktree's `HEAD` has commits that no branch or tag has. They would go with its git dir. */
export async function hasDetachedCommits(git: Git, gitDir: string): Promise<boolean> {
  const elsewhere = ["--branches", "--tags", "--remotes"];
  return await git.output(
    gitDir,
    ...AS_GIT_DIR,
    "rev-list",
    "--count",
    "HEAD",
    "--not",
    ...elsewhere,
    "--",
  ) !==
    "0";
}

/**
 * Whether a whole repository has a stash, or commits that neither a remote nor the copy that it was cloned from
 * is known to have. A copy in one of the `doomed` folders does not count.
 */
export async function hasOwnCommits(git: Git, store: string, doomed: string[]): Promise<boolean> {
  const unpushed = ["--all", "--not", "--remotes", "--"];
  if (await git.output(store, ...AS_GIT_DIR, "rev-list", "--count", ...unpushed) === "0") return false;
  const named = await git.run(store, ...AS_GIT_DIR, "config", "--local", SOURCE_SETTING);
  const source = named.stdout.replace(/\n$/, "");
  if (named.code !== 0 || !source.startsWith("/") || doomed.some((folder) => isInside(source, folder))) {
    return true;
  }
  // A commit whose children are there is there too, so only the tips are looked for.
  const tips = new Set(
    (await git.output(store, ...AS_GIT_DIR, "rev-list", "--no-walk", "--all")).split("\n"),
  );
  const commits = (await git.output(store, ...AS_GIT_DIR, "rev-list", ...unpushed)).split("\n");
  const wanted = commits.filter((commit) => tips.has(commit));
  const found = await git.run(
    source,
    ...AS_GIT_DIR,
    "rev-list",
    "--quiet",
    ...wanted,
    "--not",
    "--all",
    "--",
  );
  return wanted.length === 0 || found.code !== 0;
}
