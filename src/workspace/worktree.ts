/** Making a session's git worktree. */
import { Failure, messageOf } from "../protocol/failure.ts";
import { removeIfEmpty } from "../system/files.ts";
import { absolute, entryAt, parentOf, realPath } from "../system/paths.ts";
import type { Git } from "./git.ts";
import { gitDirsOf, pathIn } from "./git_files.ts";
import { entriesIn, entryIfAny, selfAndAncestors } from "../system/strict_paths.ts";
import { addSubmodules } from "./submodules.ts";
import { HOLDER, ignoreHolder, removeUnusedHolder } from "./worktree_holder.ts";

/** A session's git worktree. */
export interface Worktree {
  repository: string;
  path: string;
  branch: string;
  /** The commit that it was made from; null for one that the first release made. */
  base: string | null;
}

/** The repository that a folder is in. */
export interface Repository {
  /** The top of the checkout that holds the folder, or the folder whose `.git` names a bare repository. */
  top: string;
  /** Where its branches are stored, which for a linked worktree is elsewhere. */
  gitDir: string;
}

/** The repository of an existing folder, or what git says when there is none with a commit. */
export async function findRepository(git: Git, folder: string): Promise<Repository | string> {
  const ask = (question: string) => git.output(folder, "rev-parse", question);
  try {
    const [bare, named] = await Promise.all([ask("--is-bare-repository"), ask("--git-common-dir")]);
    const gitDir = Deno.realPathSync(absolute(named, folder));
    const top = bare === "true"
      ? selfAndAncestors(folder).find((above) => gitDirsOf(above)?.commonDir === gitDir)
      : realPath(await ask("--show-toplevel"));
    if (!top) return "it is a bare repository that no .git points to";
    const head = await git.run(folder, "rev-parse", "--verify", "--quiet", "HEAD");
    return head.code === 0 ? { top, gitDir } : head.stderr.trim() || "it has no commit yet";
  } catch (error) {
    return messageOf(error);
  }
}

/** Whether a folder or one above it has a `.git`: as much as is found out where git may not be run. */
export function seemsInRepository(folder: string): boolean {
  return entryAt(`${folder}/.git`) !== null || folder !== "/" && seemsInRepository(parentOf(folder));
}

/** The git dir that a repository has for a worktree at this path, even if the folder has been deleted. */
export function registrationOf(commonDir: string, path: string): string | undefined {
  return entriesIn(`${commonDir}/worktrees`).map(({ name }) => `${commonDir}/worktrees/${name}`)
    .find((gitDir) => pathIn(`${gitDir}/gitdir`) === `${path}/.git`);
}

/** A session's or a host's name as git takes it in a branch's. */
export function branchStem(name: string): string {
  return name.replace(/\.(?=\.|$|lock$)/g, "-");
}

/** Where the worktree of a session goes, and its branch: named after it, and free. */
export async function planWorktree(
  git: Git,
  { top, gitDir }: Repository,
  session: string,
): Promise<Worktree & { base: string }> {
  const stem = branchStem(session);
  try {
    const base = await git.output(top, "rev-parse", "--verify", "HEAD");
    for (let n = 1;; n++) {
      const leaf = n === 1 ? stem : `${stem}-${n}`;
      const [path, branch] = [`${top}/${HOLDER}/${leaf}`, `acpmux/${leaf}`];
      const taken =
        (await git.run(top, "show-ref", "--verify", "--quiet", `refs/heads/${branch}`)).code === 0;
      if (!taken && !entryIfAny(path) && !registrationOf(gitDir, path)) {
        return { repository: top, path, branch, base };
      }
    }
  } catch (cause) {
    throw cannotMake(cause);
  }
}

/**
 * Checks a planned worktree out into its folder, which must be there and empty.
 * @throws {Failure} After removing the branch and whatever was checked out.
 */
export async function addWorktree(
  git: Git,
  original: Repository,
  { path, branch, base }: Worktree & { base: string },
): Promise<void> {
  const { top, gitDir } = original;
  try {
    // This fails if the branch exists, so the one that is deleted below can only be ours.
    await git.output(top, "branch", "--no-track", branch, base);
  } catch (cause) {
    throw cannotMake(cause);
  }
  try {
    ignoreHolder(parentOf(path), gitDir);
    await git.output(top, "worktree", "add", "--quiet", path, branch);
    await addSubmodules(git, path, original);
  } catch (cause) {
    // The second --force is for the lock that git leaves when it is killed during the checkout.
    await git.run(top, "worktree", "remove", "--force", "--force", path);
    await git.run(top, "update-ref", "-d", `refs/heads/${branch}`, base);
    if (entryIfAny(path)?.isDirectory) removeIfEmpty(path);
    removeUnusedHolder(parentOf(path));
    throw cannotMake(cause);
  }
}

function cannotMake(cause: unknown): Failure {
  return new Failure("worktree.failed", `cannot make the worktree: ${messageOf(cause)}`, {}, { cause });
}
