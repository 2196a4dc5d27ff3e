/** The folder inside a session's own that holds copies of its attached files. */
import { messageOf } from "../protocol/failure.ts";
import { removeIfPresent } from "../system/files.ts";
import { absolute, realPath } from "../system/paths.ts";

/** Each session has its own, so that sessions which share a folder never remove each other's. */
export function attachmentsFolder({ id, cwd }: { id: string; cwd: string }): string {
  return absolute(`.acpmux-files-${id.slice(0, 8)}`, cwd);
}

/** Removes the folder, unless a link has been put on the way to it. */
export function removeAttachments(session: { id: string; cwd: string }, log: (line: string) => void): void {
  const folder = attachmentsFolder(session);
  try {
    if (realPath(folder) === folder) removeIfPresent(folder);
  } catch (error) {
    log(`cannot remove ${folder}: ${messageOf(error)}`);
  }
}
