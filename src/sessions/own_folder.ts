/** Removing the folder that acpmux made for a session. */
import { removeIfEmpty } from "../system/files.ts";
import type { SessionSpec } from "./record.ts";
import { removeWorktree } from "./worktree.ts";

/** What removing a session's folder needs to know of the daemon. */
export interface FolderContext {
  /** The other sessions that are open or starting, as of the call. */
  openSessions(): SessionSpec[];
  /** The environment that the session's agent runs in. */
  environment(): Promise<Record<string, string>>;
}

/** Removes a deleted session's worktree or scratch folder. Returns the folder if it was kept. */
export async function removeOwnFolder(
  { worktree, scratch, cwd }: SessionSpec,
  _context: FolderContext,
): Promise<string | null> {
  if (worktree) return await removeWorktree(worktree) ? null : worktree.path;
  return !scratch || removeIfEmpty(cwd) ? null : cwd;
}
