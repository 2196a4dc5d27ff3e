import type { Session } from "../protocol/shapes.ts";
import { originsOf } from "../workspace/worktree_holder.ts";
import { absolute, realPath } from "../system/paths.ts";

/** Picks the sessions of a folder, however it is spelled, and the worktree sessions that were made from it. */
export function inFolder(spelled: string): (session: Session) => boolean {
  const plain = absolute(spelled);
  const folder = realPath(plain) ?? plain;
  return ({ host, cwd, branch }) =>
    host === null ? cwd === folder || branch !== null && originsOf(cwd).includes(folder) : cwd === plain;
}
