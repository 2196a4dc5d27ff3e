/** What a git dir holds for its one checkout. `git status` can report a clean tree despite any of it. */
import { entryIfAny } from "../system/strict_paths.ts";
import { AS_GIT_DIR, type Git } from "./git.ts";

/** The files that mark an unfinished operation. Some hold an autostash, which is in no list of stashes. */
const OPERATIONS = {
  "a rebase": ["rebase-merge", "rebase-apply"],
  "a merge": ["MERGE_HEAD", "MERGE_AUTOSTASH", "NOTES_MERGE_PARTIAL"],
  "a cherry-pick or revert": ["CHERRY_PICK_HEAD", "REVERT_HEAD", "sequencer"],
  "a bisection": ["BISECT_START"],
  "a git command": ["index.lock"],
};
/** The marks that a repository in the reftable format stores as refs instead of files. */
const OPERATION_REFS = ["MERGE_AUTOSTASH", "NOTES_MERGE_PARTIAL", "CHERRY_PICK_HEAD", "REVERT_HEAD"];
/** The refs that worktrees do not share, according to git-worktree(1). */
const PER_WORKTREE_REFS = ["refs/worktree", "refs/bisect", "refs/rewritten"];

/** Says what unfinished operation or per-worktree ref a git dir has, as in "has a rebase under way"; else null. */
export async function unfinishedState(git: Git, gitDir: string): Promise<string | null> {
  for (const [operation, files] of Object.entries(OPERATIONS)) {
    if (files.some((file) => entryIfAny(`${gitDir}/${file}`))) return `has ${operation} under way`;
  }
  const ask = (...args: string[]) => git.output(gitDir, ...AS_GIT_DIR, ...args);
  if (entryIfAny(`${gitDir}/reftable`)) {
    const marks = await ask("rev-list", "--no-walk", "--ignore-missing", ...OPERATION_REFS, "--");
    if (marks !== "") return "has an operation under way";
  }
  const ref = await ask("for-each-ref", "--count=1", "--format=%(refname)", ...PER_WORKTREE_REFS);
  return ref === "" ? null : `has the per-worktree ref ${ref}`;
}

/** Whether a git dir's `HEAD` is on no branch. */
export async function isDetached(git: Git, gitDir: string): Promise<boolean> {
  return (await git.run(gitDir, ...AS_GIT_DIR, "symbolic-ref", "--quiet", "HEAD")).code !== 0;
}

/** What the reflog of a git dir's `HEAD` tells. */
export interface HeadHistory {
  /** The commits that a detached `HEAD` was on when something else was checked out. */
  leftBehind: string[];
  /** The commit that `git clone` checked out, if the reflog goes back that far. */
  cloned: string[];
}

/** Reads the reflog of `HEAD`. A commit that was amended, rebased or reset away is not counted as left behind. */
export async function headHistory(git: Git, gitDir: string): Promise<HeadHistory> {
  const history: HeadHistory = { leftBehind: [], cloned: [] };
  if ((await git.run(gitDir, ...AS_GIT_DIR, "reflog", "exists", "HEAD")).code === 1) return history;
  // Checking a signature would run the program that the repository's config names.
  const options = ["--walk-reflogs", "--no-show-signature", "--format=%H %gs"];
  for (const line of (await git.output(gitDir, ...AS_GIT_DIR, "log", ...options, "HEAD", "--")).split("\n")) {
    const [, to, from] = /^(\w+) (?:clone: from |checkout: moving from ([0-9a-f]{40,64}) to )/.exec(line) ??
      [];
    if (to === undefined) continue;
    if (from === undefined) history.cloned.push(to);
    else if (from !== to) history.leftBehind.push(from);
  }
  return history;
}
