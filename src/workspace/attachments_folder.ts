/** The folder inside a session's own that holds copies of its attached files. */
import { Failure, messageOf } from "../protocol/failure.ts";
import type { Content } from "../protocol/shapes.ts";
import { removeIfPresent } from "../system/files.ts";
import { absolute, entryAt, realPath } from "../system/paths.ts";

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

/** @throws {Failure} When a prompt links to a copy that has since been deleted, as `git clean -x` does. */
export function checkCopiesExist(session: { id: string; cwd: string }, prompt: Content): void {
  const folder = attachmentsFolder(session);
  for (const { type, uri, name } of prompt) {
    const isCopy = type === "resource_link" && String(uri).includes(`/${folder.split("/").at(-1)}/`);
    if (isCopy && !entryAt(`${folder}/${name}`)) {
      throw new Failure(
        "attachment.unreadable",
        `the copy of ${name} is gone, so send the prompt with --attach again`,
      );
    }
  }
}
