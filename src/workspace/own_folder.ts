/** Removing the folder that acpmux made for a session. */
import { removeIfEmpty } from "../system/files.ts";
import { FolderRemoval, type SessionFolders } from "./folder_locks.ts";
import { Git } from "./git.ts";
import type { Worktree } from "./worktree.ts";
import { destinationOf, entryIfAny } from "../system/strict_paths.ts";
import { removeWorktree } from "./worktree_removal.ts";

/** What removing a session's folder needs to know of the daemon. */
export interface FolderContext {
  /** The other sessions that are open or starting, as of the call. */
  openSessions(): SessionFolders[];
  /** The environment that the session's agent runs in. */
  environment(): Promise<Record<string, string>>;
}

/**
 * Removes a deleted session's worktree or scratch folder. Returns the folder if it was kept: because it holds
 * work, a session is in it, or an error left that in doubt.
 */
export async function removeOwnFolder(
  { worktree, scratch, cwd }: { worktree: Worktree | null; scratch: boolean; cwd: string },
  context: FolderContext,
): Promise<string | null> {
  if (!worktree && !scratch) return null;
  const folder = worktree?.path ?? cwd;
  using removal = new FolderRemoval(folder, () => context.openSessions());
  try {
    // A file or a link that has taken the folder's place is not ours.
    const replaced = entryIfAny(folder)?.isDirectory === false || destinationOf(folder) !== folder;
    if (!replaced && !removal.inUse) {
      if (worktree) await removeWorktree(new Git(await context.environment()).offline(), worktree, removal);
      else removeIfEmpty(folder);
    }
  } catch {
    // Whatever could not be checked or removed is still there, and is reported below.
  }
  return isGone(folder) ? null : folder;
}

function isGone(path: string): boolean {
  try {
    return entryIfAny(path) === null;
  } catch {
    return false;
  }
}
