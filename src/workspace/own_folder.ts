/** Removing the folder that acpmux made for a session. */
import { messageOf } from "../protocol/failure.ts";
import { removeIfEmpty } from "../system/files.ts";
import { FolderRemoval, type SessionFolders } from "./folder_locks.ts";
import { Git } from "./git.ts";
import type { Worktree } from "./worktree.ts";
import { destinationOf, entriesIn, entryIfAny } from "../system/strict_paths.ts";
import { ensureUnpacked } from "../system/unpacked.ts";

/** A session's copy of some work. `origin` is the checkout on this machine that it was made from, if any. */
export interface WorkCopy {
  top: string;
  branch: string | null;
  origin?: string;
}

/** What says whether acpmux made a session's folder. */
export interface OwnedBy {
  id: string;
  cwd: string;
  scratch: boolean;
  worktree: Worktree | null;
  copy?: WorkCopy;
}

/** The folder that acpmux made for a session; null when it works in one of the user's. */
export function ownFolderOf({ worktree, copy, scratch, cwd }: OwnedBy): string | null {
  return copy?.top ?? worktree?.path ?? (scratch ? cwd : null);
}

/** What removing a session's folder needs to know of the daemon. */
export interface FolderContext {
  /** Its work is to go with it. */
  discard?: boolean;
  /** Removes a copy, or returns the reason not to. */
  removeCopy?(removal: FolderRemoval): Promise<string | null>;
  /** The other sessions that are open or starting, as of the call. */
  openSessions(): SessionFolders[];
  /** The environment that the session's agent runs in. */
  environment(): Promise<Record<string, string>>;
}

/** A folder that was not removed. */
export interface KeptFolder {
  path: string;
  /** Why, in a few words. "It" is the folder, and paths start from there. */
  because: string;
}

const IN_USE = "a session is in it";
/** With no transport allowed, a partial clone cannot fetch an object, or run a program to do so. */
const NO_TRANSPORT = { GIT_ALLOW_PROTOCOL: "none" };

/**
 * Removes a deleted session's worktree, copy or scratch folder. Returns the folder if it was kept: because it holds
 * work, a session is in it, or an error left that in doubt.
 */
export async function removeOwnFolder(
  spec: OwnedBy,
  context: FolderContext,
): Promise<KeptFolder | null> {
  const folder = ownFolderOf(spec);
  if (folder === null) return null;
  using removal = new FolderRemoval(folder, () => context.openSessions());
  const reason = await tryToRemove(spec, removal, context).catch((error) =>
    `it could not be checked or removed: ${messageOf(error).split("\n")[0]}`
  );
  if (isGone(folder)) return null;
  return { path: folder, because: reason ?? (removal.inUse ? IN_USE : "it could not be removed") };
}

/** Removes the folder, or returns the reason that it found not to. */
async function tryToRemove(
  { worktree, copy }: OwnedBy,
  removal: FolderRemoval,
  context: FolderContext,
): Promise<string | null> {
  const { folder } = removal;
  if (entryIfAny(folder)?.isDirectory === false || destinationOf(folder) !== folder) {
    return "a file or a link has taken its place";
  }
  if (removal.inUse) return IN_USE;
  if (copy) return await context.removeCopy?.(removal) ?? null;
  if (!worktree && !context.discard) {
    return removeIfEmpty(folder) || entriesIn(folder).length === 0 ? null : "it is not empty";
  }

  // Most daemons never remove a worktree, so an idle one does not load the code for it.
  if (!await ensureUnpacked()) return "the daemon must be restarted before it can check it";
  const { discardFolder, removeWorktree } = await import("./worktree_removal.ts");
  const git = new Git(await context.environment(), NO_TRANSPORT);
  if (worktree && !context.discard) return await removeWorktree(git, worktree, removal);
  return await discardFolder(git, worktree, removal);
}

function isGone(path: string): boolean {
  try {
    return entryIfAny(path) === null;
  } catch {
    return false;
  }
}
