/** Whether deleting a git dir would lose commits. Each check throws when it cannot tell. */
import { isInside } from "../system/paths.ts";
import { destinationOf } from "../system/strict_paths.ts";
import { AS_GIT_DIR, type Git } from "./git.ts";
import { gitDirsOf } from "./git_files.ts";
import { headHistory } from "./git_state.ts";
import { SOURCE_SETTING } from "./submodules.ts";

/** Whether a linked worktree's `HEAD` has, or has left behind, commits that no branch or tag has. */
export async function hasDetachedCommits(git: Git, gitDir: string): Promise<boolean> {
  const { leftBehind } = await headHistory(git, gitDir);
  const elsewhere = ["--branches", "--tags", "--remotes"];
  return await countCommits(git, gitDir, "HEAD", ...leftBehind, "--not", ...elsewhere) !== "0";
}

/**
 * Whether a whole repository has a stash, or commits that neither a remote nor the copy that it was cloned from
 * is known to have. `gitDirs` are its own and its worktrees'. A copy in one of the `doomed` folders does not count.
 */
export async function hasOwnCommits(
  git: Git,
  store: string,
  gitDirs: string[],
  doomed: string[],
): Promise<boolean> {
  const tips = ["--all"];
  const saved = ["--remotes"];
  const urls = (await git.settings(store, "^remote\\..+\\.url$", "--file", "config")).map(([, url]) => url);
  for (const gitDir of gitDirs) {
    const { leftBehind, cloned } = await headHistory(git, gitDir);
    tips.push(...leftBehind);
    // A clone of one tag has no remote-tracking branch, so only the reflog shows what the server sent.
    if (urls.length > 0 && urls.every(isOnServer)) saved.push(...cloned);
  }
  const unpushed = [...tips, "--not", ...saved];
  if (await countCommits(git, store, ...unpushed) === "0") return false;

  // A commit whose children are there is there too, so only the tips are looked for.
  const allTips = new Set(await listCommits(git, store, "--no-walk", ...tips));
  const wanted = (await listCommits(git, store, ...unpushed)).filter((commit) => allTips.has(commit));
  if (wanted.length === 0) return true;
  const survives = (copy: string) => !doomed.some((folder) => isInside(copy, folder));
  const lookIn = (copy: string, ...args: string[]) =>
    git.run(copy, ...AS_GIT_DIR, "rev-list", ...wanted, ...args, "--");

  // The commit of a submodule is named by its superproject, and need not be on any ref of the source.
  const named = await git.run(store, ...AS_GIT_DIR, "config", "--local", SOURCE_SETTING);
  const source = named.stdout.replace(/\n$/, "");
  if (named.code === 0 && source.startsWith("/") && survives(source)) {
    if ((await lookIn(source, "--quiet", "--not", "--all")).code === 0) return false;
  }
  for (const copy of urls.flatMap(localGitDir).filter(survives)) {
    const missing = await lookIn(copy, "--count", "--not", "--glob=refs/*");
    if (missing.code === 0 && missing.stdout === "0\n") return false;
  }
  return true;
}

/** A count tells "none" from output that never arrived, which an empty list does not. */
function countCommits(git: Git, gitDir: string, ...args: string[]): Promise<string> {
  return git.output(gitDir, ...AS_GIT_DIR, "rev-list", "--count", ...args, "--");
}

async function listCommits(git: Git, gitDir: string, ...args: string[]): Promise<string[]> {
  const listing = await git.output(gitDir, ...AS_GIT_DIR, "rev-list", ...args, "--");
  return listing === "" ? [] : listing.split("\n");
}

/** Whether a URL names another machine. For git, it does if it has a colon before its first slash. */
function isOnServer(url: string): boolean {
  return /^[^/]+:/.test(url) && !url.startsWith("file:");
}

/** The git dir on this machine that a remote's URL names, if it names one by an absolute path. */
function localGitDir(url: string): string[] {
  const path = url.replace(/^file:\/\//, "");
  return path.startsWith("/") ? [gitDirsOf(path)?.commonDir ?? destinationOf(path)] : [];
}
