/** Removing a session's worktree, unless that would lose anything. */
import { removeIfEmpty, removeTree } from "../system/files.ts";
import { isInside, parentOf } from "../system/paths.ts";
import { findRepositories } from "./find_repositories.ts";
import type { FolderRemoval } from "./folder_locks.ts";
import { AS_GIT_DIR, type Git } from "./git.ts";
import { gitDirsOf, isPlaceholder, pathIn } from "./git_files.ts";
import { isDetached, unfinishedState } from "./git_state.ts";
import { entriesIn, entryIfAny } from "../system/strict_paths.ts";
import { hasDetachedCommits, hasOwnCommits } from "./unsaved_commits.ts";
import { hasOwnFilter, hasUncommittedFiles } from "./unsaved_work.ts";
import { registrationOf, type Worktree } from "./worktree.ts";
import { isSessionWorktree, removeUnusedHolder } from "./worktree_holder.ts";

const UNCOMMITTED = "has uncommitted changes";

/** A checkout and its git dirs. */
interface Checkout {
  path: string;
  gitDir: string;
  commonDir: string;
}

/**
 * Removes a worktree, the clean worktrees inside it, and its branch if that is merged. If any of them holds
 * work, it does nothing and returns the reason. It also does nothing if `removal` is in use.
 * @throws When it cannot tell, or git cannot remove one.
 */
export async function removeWorktree(
  git: Git,
  { repository, path, branch }: Worktree,
  removal: FolderRemoval,
): Promise<string | null> {
  const commonDir = gitDirsOf(repository)?.commonDir ?? gitDirsOf(path)?.commonDir;
  const gitDir = commonDir && registrationOf(commonDir, path);
  const checkedOut = entriesIn(path).length > 0;
  if (checkedOut && (!gitDir || gitDirsOf(path)?.gitDir !== gitDir)) {
    return "it is no longer a worktree of its repository";
  }
  const linked = gitDir ? await removableWorktrees(git, { path, gitDir, commonDir }, checkedOut) : [];
  if (typeof linked === "string") return linked;

  await removal.unlessInUse(async () => {
    if (!checkedOut && !removeIfEmpty(path)) return;
    for (const one of linked) {
      // Without --force, git refuses any worktree that has submodules, even clean ones.
      await git.output(one.commonDir, ...AS_GIT_DIR, "worktree", "remove", "--force", one.path);
    }
    await git.run(repository, "branch", "-d", branch);
    removeUnusedHolder(parentOf(path));
  });
  return null;
}

/** Removes a scratch folder, or a worktree and its branch, with all their work. Another session's worktree in it keeps it. */
export async function discardFolder(
  git: Git,
  worktree: Worktree | null,
  removal: FolderRemoval,
): Promise<string | null> {
  const { folder } = removal;
  const found = entryIfAny(folder) ? (await findRepositories(folder)).checkouts : [];
  const another = found.find((path) => path !== folder && isSessionWorktree(path));
  if (another) return `${another.slice(folder.length + 1)} is another session's worktree`;
  const commonDir = worktree && (gitDirsOf(worktree.repository)?.commonDir ?? gitDirsOf(folder)?.commonDir);
  const gitDir = commonDir && registrationOf(commonDir, folder);
  if (worktree && entriesIn(folder).length > 0 && (!gitDir || gitDirsOf(folder)?.gitDir !== gitDir)) {
    return "it is no longer a worktree of its repository";
  }
  await removal.unlessInUse(async () => {
    await removeTree(folder);
    if (!worktree) return;
    if (gitDir) await removeTree(gitDir);
    await git.run(worktree.repository, "branch", "-D", worktree.branch);
    removeUnusedHolder(parentOf(folder));
  });
  return null;
}

/** The worktree and the linked worktrees inside it, innermost first; or the reason why they must stay. */
async function removableWorktrees(
  git: Git,
  own: Checkout,
  checkedOut: boolean,
): Promise<Checkout[] | string> {
  const nameOf = (path: string) =>
    path === own.path ? "it" : isInside(path, own.path) ? path.slice(own.path.length + 1) : path;
  const ownReason = async () => {
    if (checkedOut && await hasUncommittedFiles(git, own.path)) return UNCOMMITTED;
    return await reasonToKeepWorktree(git, own.gitDir) ??
      (checkedOut && await isDetached(git, own.gitDir) ? "has a detached HEAD" : null);
  };

  // The usual reasons to keep it are found without a walk.
  const early = await ownReason();
  if (early) return `it ${early}`;
  const { checkouts, stores } = checkedOut ? await findRepositories(own.path) : { checkouts: [], stores: [] };
  const nested = checkouts.filter((checkout) => checkout !== own.path).reverse();
  // Such a worktree is still there because it holds work, or because its session can be opened again.
  const another = nested.find(isSessionWorktree);
  if (another) return `${nameOf(another)} is another session's worktree`;

  // An empty `.git` in a known worktree is damage, not a placeholder.
  const isRegistered = (path: string) =>
    [own.commonDir, ...stores].some((store) => registrationOf(store, path));
  const inner: Checkout[] = [];
  for (const path of nested) {
    const dirs = gitDirsOf(path);
    if (dirs) inner.push({ path, ...dirs });
    else if (!isPlaceholder(`${path}/.git`) || isRegistered(path)) {
      return `${nameOf(path)} has a .git that cannot be read`;
    }
  }
  const innerLinked = inner.filter(({ gitDir, commonDir }) =>
    gitDir !== commonDir && !isInside(commonDir, own.path)
  );
  for (const { path, gitDir } of innerLinked) {
    const reason = await reasonToKeepWorktree(git, gitDir);
    if (reason) return `${nameOf(path)} ${reason}`;
  }

  // A worktree's git dir goes with it, and holds the repositories of its submodules.
  const linked = [...innerLinked, own];
  const doomed = [own.path, ...linked.map(({ gitDir }) => gitDir)];
  const wholeStores = [];
  for (const store of stores) if (!await isTracked(git, own.path, store)) wholeStores.push(store);
  for (const { gitDir } of linked) wholeStores.push(...(await findRepositories(gitDir)).stores);
  const checkoutOf = (gitDir: string) => inner.find((one) => one.gitDir === gitDir)?.path ?? gitDir;
  for (const store of wholeStores) {
    if (hasWorktreeOutside(store, own.path)) return `${nameOf(checkoutOf(store))} has a worktree elsewhere`;
    const gitDirs = [
      store,
      ...entriesIn(`${store}/worktrees`).map(({ name }) => `${store}/worktrees/${name}`),
    ];
    for (const gitDir of gitDirs) {
      const reason = await reasonToKeepGitDir(git, gitDir);
      if (reason) return `${nameOf(checkoutOf(gitDir))} ${reason}`;
    }
    if (await hasOwnCommits(git, store, gitDirs, doomed)) {
      return `${nameOf(checkoutOf(store))} has a stash or unpushed commits`;
    }
  }
  for (const { path, commonDir } of inner) {
    // A repository that came in an archive could name any program as a filter.
    if (commonDir !== own.commonDir && await hasOwnFilter(git, path)) {
      return `${nameOf(path)} has a filter of its own, so it was not checked`;
    }
    if (await hasUncommittedFiles(git, path)) return `${nameOf(path)} ${UNCOMMITTED}`;
  }
  // The walk may have taken a while.
  const late = await ownReason();
  return late ? `it ${late}` : linked;
}

/** Why any git dir must stay, as words that follow its name; null if it need not. */
async function reasonToKeepGitDir(git: Git, gitDir: string): Promise<string | null> {
  return entryIfAny(`${gitDir}/locked`) ? "is locked" : await unfinishedState(git, gitDir);
}

/** The same for the git dir of a worktree whose repository stays. */
async function reasonToKeepWorktree(git: Git, gitDir: string): Promise<string | null> {
  return await reasonToKeepGitDir(git, gitDir) ??
    (await hasDetachedCommits(git, gitDir) ? "has commits that are on no branch" : null);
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
