/** Removing a session's worktree, unless that would lose anything. */
import { removeIfEmpty } from "../system/files.ts";
import { isInside, parentOf } from "../system/paths.ts";
import { findRepositories } from "./find_repositories.ts";
import type { FolderRemoval } from "./folder_locks.ts";
import { AS_GIT_DIR, type Git } from "./git.ts";
import { gitDirsOf, pathIn } from "./git_files.ts";
import type { Worktree } from "./worktree.ts";
import { entriesIn, entryIfAny } from "../system/strict_paths.ts";
import { hasDetachedCommits, hasOwnCommits, hasOwnFilter, hasUncommittedFiles } from "./unsaved_work.ts";
import { registrationOf } from "./worktree.ts";
import { isSessionWorktree, removeUnusedHolder } from "./worktree_holder.ts";

/** A worktree whose repository outlives the removal. */
interface LinkedWorktree {
  path: string;
  gitDir: string;
  commonDir: string;
}

/**
 * Removes a worktree, the clean worktrees inside it, and its branch if that is merged. It does nothing if any
 * of them holds work.
 * @throws When it cannot tell, or git cannot remove one.
 */
export async function removeWorktree(git: Git, worktree: Worktree, removal: FolderRemoval): Promise<void> {
  const { repository, path, branch } = worktree;
  const commonDir = gitDirsOf(repository)?.commonDir ?? gitDirsOf(path)?.commonDir;
  const gitDir = commonDir && registrationOf(commonDir, path);
  const checkedOut = entriesIn(path).length > 0;
  if (checkedOut && (!gitDir || gitDirsOf(path)?.gitDir !== gitDir)) return;
  const linked = gitDir ? await removableWorktrees(git, { path, gitDir, commonDir }, checkedOut) : [];
  if (linked === null) return;

  await removal.unlessInUse(async () => {
    if (!checkedOut && !removeIfEmpty(path)) return;
    for (const one of linked) {
      // Without --force, git refuses any worktree that has submodules, even clean ones.
      await git.output(one.commonDir, ...AS_GIT_DIR, "worktree", "remove", "--force", one.path);
    }
    await git.run(repository, "branch", "-d", branch);
    removeUnusedHolder(parentOf(path));
  });
}

/** The worktree and the linked worktrees inside it, innermost first; null if anything there must stay. */
async function removableWorktrees(
  git: Git,
  own: LinkedWorktree,
  checkedOut: boolean,
): Promise<LinkedWorktree[] | null> {
  // The usual reason to keep it is found without a walk.
  if (checkedOut && await hasUncommittedFiles(git, own.path)) return null;
  const { checkouts, stores } = checkedOut ? await findRepositories(own.path) : { checkouts: [], stores: [] };
  const nested = checkouts.filter((checkout) => checkout !== own.path).reverse();
  // Such a worktree is still there because it holds work, or because its session can be opened again.
  if (nested.some(isSessionWorktree)) return null;

  const inner = nested.map((path) => ({ path, dirs: gitDirsOf(path) }));
  const linked = [
    ...inner.flatMap(({ path, dirs }) =>
      dirs && dirs.gitDir !== dirs.commonDir && !isInside(dirs.commonDir, own.path) ? [{ path, ...dirs }] : []
    ),
    own,
  ];
  // A worktree's git dir goes with it, and holds the repositories of its submodules.
  const doomed = [own.path, ...linked.map(({ gitDir }) => gitDir)];
  const wholeStores = [];
  for (const store of stores) if (!await isTracked(git, own.path, store)) wholeStores.push(store);
  for (const { gitDir } of linked) {
    if (entryIfAny(`${gitDir}/locked`) || await hasDetachedCommits(git, gitDir)) return null;
    wholeStores.push(...(await findRepositories(gitDir)).stores);
  }
  for (const store of wholeStores) {
    if (hasWorktreeOutside(store, own.path) || await hasOwnCommits(git, store, doomed)) return null;
  }
  for (const { path, dirs } of inner) {
    // A repository that came in an archive could name any program as a filter.
    if (!dirs || dirs.commonDir !== own.commonDir && await hasOwnFilter(git, path)) return null;
    if (await hasUncommittedFiles(git, path)) return null;
  }
  // The walk may have taken a while.
  return checkedOut && await hasUncommittedFiles(git, own.path) ? null : linked;
}

/** Whether a repository is only tracked files of the checkout, as a test's fixture is. */
async function isTracked(git: Git, checkout: string, store: string): Promise<boolean> {
  return await git.output(checkout, "--literal-pathspecs", "ls-files", "--", `${store}/HEAD`) !== "";
}

/** Whether a worktree outside the folder depends on this repository. */
function hasWorktreeOutside(store: string, folder: string): boolean {
  return entriesIn(`${store}/worktrees`).some(({ name }) => {
    const dotGit = pathIn(`${store}/worktrees/${name}/gitdir`);
    return dotGit !== null && !isInside(dotGit, folder) && entryIfAny(dotGit) !== null;
  });
}
