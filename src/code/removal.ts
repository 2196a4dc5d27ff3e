/** Removing a session's copy, and what is kept about any folder that acpmux made. */
import { removeIfPresent, removeTree } from "../system/files.ts";
import type { Home } from "../system/home.ts";
import { isInside } from "../system/paths.ts";
import { entryIfAny } from "../system/strict_paths.ts";
import { findRepositories } from "../workspace/find_repositories.ts";
import type { FolderRemoval } from "../workspace/folder_locks.ts";
import type { Git } from "../workspace/git.ts";
import { isPlaceholder } from "../workspace/git_files.ts";
import { isSessionWorktree } from "../workspace/worktree_holder.ts";
import { ledgerFolder, loadLedger, refsOf, updateRefs } from "./ledger.ts";
import { bareRepo, withProject } from "./projects.ts";
import { removeSideWork } from "./side_work.ts";

/**
 * Removes a copy whose work has come back, or with `discard` whatever it holds. Returns the reason if it must stay.
 * It also stays if `removal` is in use.
 */
export async function removeCopy(
  git: Git,
  home: Home,
  id: string,
  removal: FolderRemoval,
  discard: boolean,
): Promise<string | null> {
  const { folder: top } = removal;
  const checkouts = loadLedger(ledgerFolder(home, id))?.checkouts;
  if (!checkouts && !discard) return "the record of its files is gone";
  const found = entryIfAny(top) ? (await findRepositories(top)).checkouts : [];
  const others = found.filter((path) =>
    path !== top && !checkouts?.some(({ top }) => top === path) && !isPlaceholder(`${path}/.git`)
  );
  const obstacle = others.find((path) => !discard || isSessionWorktree(path));
  if (obstacle) return `${obstacle.slice(top.length + 1)} is a repository of its own`;

  await removal.unlessInUse(async () => {
    await removeTree(top);
    for (const checkout of checkouts ?? []) {
      const { gitDir, commonDir } = checkout;
      if (!isInside(commonDir, home.projects) || !entryIfAny(commonDir)) continue;
      await withProject(commonDir, async () => {
        await removeSideWork(bareRepo(git, commonDir), checkout, discard);
        removeIfPresent(gitDir);
      });
    }
  });
  return null;
}

/** Deletes a session's checkpoints, and the refs that kept their trees. */
export async function forgetCheckpoints(git: Git, home: Home, id: string): Promise<void> {
  const folder = ledgerFolder(home, id);
  for (const { commonDir, plain } of loadLedger(folder)?.checkouts ?? []) {
    if (plain || !entryIfAny(commonDir)) continue;
    const repo = bareRepo(git, commonDir);
    await updateRefs(repo, await repo.lines(["for-each-ref", "--format=delete %(refname)", refsOf(id)]));
  }
  await removeTree(folder);
}
