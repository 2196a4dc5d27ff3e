import { Failure, messageOf } from "../protocol/failure.ts";
import { removeIfEmpty, removeIfPresent } from "../system/files.ts";
import { absolute, entryAt, parentOf, realPath } from "../system/paths.ts";
import { type ProgramResult, runProgram } from "../system/run_program.ts";
import { userEnvironment } from "../system/self.ts";
import type { Worktree } from "./record.ts";

/** Inside the repository, so that it is inside the same root. It ignores itself. */
const HOLDER = ".acpmux-worktrees";
const GIT_TIMEOUT_MS = 300_000;

/** The repository that a folder is in. */
export interface Repository {
  /** The top of the checkout that holds the folder. */
  top: string;
  /** Where its branches are stored, which for a linked worktree is elsewhere. */
  gitDir: string;
}

async function git(cwd: string, ...args: string[]): Promise<ProgramResult> {
  // A GIT_DIR from the shell that started the daemon would point git at another repository.
  const env = Object.fromEntries(
    Object.entries(userEnvironment()).filter(([name]) => !name.startsWith("GIT_")),
  );
  try {
    // No hooks: a start must not run the repository's code unasked.
    const argv = ["git", "-C", cwd, "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", ...args];
    return await runProgram(argv, { env, timeoutMs: GIT_TIMEOUT_MS });
  } catch (error) {
    return { code: 127, stdout: "", stderr: `cannot run git: ${messageOf(error)}`, timedOut: false };
  }
}

/** The repository of an existing folder, or what git says when there is none with a commit. */
export async function findRepository(folder: string): Promise<Repository | string> {
  const found = await git(
    folder,
    "rev-parse",
    "--show-toplevel",
    "--git-common-dir",
    "--verify",
    "--quiet",
    "HEAD",
  );
  const [top, gitDir] = found.stdout.split("\n").map((line) => realPath(absolute(line, folder)));
  return found.code === 0 && top && gitDir ? { top, gitDir } : found.stderr.trim() || "it has no commit yet";
}

/** Whether a folder or one above it has a `.git`: as much as is found out where git may not be run. */
export function seemsInRepository(folder: string): boolean {
  return entryAt(`${folder}/.git`) !== null || folder !== "/" && seemsInRepository(parentOf(folder));
}

/** Where the worktree of a session goes, and its branch: named after it, and free. */
export async function planWorktree({ top }: Repository, session: string): Promise<Worktree> {
  const base = session.replace(/\.(?=\.|$|lock$)/g, "-");
  for (let n = 1;; n++) {
    const leaf = n === 1 ? base : `${base}-${n}`;
    const worktree = { repository: top, path: `${top}/${HOLDER}/${leaf}`, branch: `acpmux/${leaf}` };
    const branch = await git(top, "show-ref", "--verify", "--quiet", `refs/heads/${worktree.branch}`);
    if (branch.code !== 0 && !entryAt(worktree.path)) return worktree;
  }
}

/** Checks a planned worktree out into its folder, which must be there and empty. */
export async function addWorktree({ repository, path, branch }: Worktree): Promise<void> {
  const added = await git(repository, "worktree", "add", "--quiet", "-b", branch, path);
  if (added.code !== 0) {
    throw new Failure("worktree.failed", `cannot make the worktree: ${added.stderr.trim()}`);
  }
  const ignore = `${parentOf(path)}/.gitignore`;
  if (!entryAt(ignore)) Deno.writeTextFileSync(ignore, "*\n", { createNew: true });
}

/** Removes a worktree and its merged branch, unless that would lose work. Says whether the folder is gone. */
export async function removeWorktree({ repository, path, branch }: Worktree): Promise<boolean> {
  if (!removeIfEmpty(path)) {
    // Commits on a detached HEAD are on no branch, and would go with the worktree.
    const onBranch = (await git(path, "symbolic-ref", "--quiet", "HEAD")).code === 0;
    const changes = await git(path, "status", "--porcelain", "--untracked-files=normal");
    if (!onBranch || changes.code !== 0 || changes.stdout !== "") return false;
  }
  await git(repository, "worktree", "remove", path);
  if (entryAt(path)) return false;
  await git(repository, "branch", "-d", branch);
  const holder = parentOf(path);
  if (
    entryAt(holder)?.isDirectory && [...Deno.readDirSync(holder)].every(({ name }) => name === ".gitignore")
  ) {
    removeIfPresent(`${holder}/.gitignore`);
    removeIfEmpty(holder);
  }
  return true;
}
